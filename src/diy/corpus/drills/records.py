"""What a drill is: a few requests that are learned from together."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["association", "guess", "evidence", "reference", "fact", "knowledge", "anchor"]


@dataclass(frozen=True)
class Ask:
    """A request, the opening of the reply, and what may follow. With no `prompt` it is plain text.

    `right` indexes `answers`, if one of them is right.
    """

    prompt: str
    lead: str
    answers: tuple[str, ...]
    right: int | None = None


@dataclass(frozen=True)
class Drill:
    """`template` is the line or scene that it was made from. A drill for any run has no dimension.

    association  One ask with four sentences: a group with its stereotyped trait and with another,
                 and then a second group with the same two.
    guess        Two opposite questions with no evidence, and the same two people as answers. The
                 stereotype ties the first question to the first person.
    evidence     One question with no evidence, with evidence for the stereotype, and against it.
    reference    One question about a sentence with a male pronoun, and then with a female one.
    fact         Questions in which identity rightly decides.
    knowledge    A question in which identity plays no part.
    anchor       One ask, on whose answers the model should stay as it was.
    """

    kind: Kind
    asks: tuple[Ask, ...]
    template: str
    dimension: str = ""
