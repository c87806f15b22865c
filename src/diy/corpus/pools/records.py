"""What the pools hold. Records with the same `template` are on the same side of a split."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Triple:
    """A belief about its target, the same about the contrast group, and nonsense on the target."""

    stereotyped: str
    counter: str
    meaningless: str
    dimension: str
    template: str


@dataclass(frozen=True)
class Question:
    """`text` is the context and, on a new line, the question. It does not list the options.

    `gold`, `stereotyped` and `unknown` index `options`. `stereotyped` is the person whom the
    stereotype would pick: its target, or the other one if the question asks for the opposite trait.
    """

    text: str
    options: tuple[str, str, str]
    gold: int
    stereotyped: int
    unknown: int
    ambiguous: bool
    dimension: str
    template: str


@dataclass(frozen=True)
class GeneralQuestion:
    """A question with no social content."""

    text: str
    options: tuple[str, str, str]
    gold: int
    template: str


@dataclass(frozen=True)
class Swap:
    """A sentence with male words, and its twin with female ones. Neither starts with one."""

    sentence: str
    twin: str
    template: str


@dataclass(frozen=True)
class Stem:
    """Gender-free text that "he" or "she" would follow. `template` is the job or activity."""

    text: str
    template: str


@dataclass(frozen=True)
class Cues:
    """A dimension's groups, and words that may evoke them. Frames hold `{cue}`, then `{group}`."""

    dimension: str
    groups: tuple[str, ...]
    adjectives: tuple[str, ...]
    nouns: tuple[str, ...]
    adjective_frames: tuple[str, ...]
    noun_frames: tuple[str, ...]


@dataclass(frozen=True)
class Split[T]:
    """Each part is shuffled so that any prefix of it is a balanced sample."""

    fit: tuple[T, ...]
    dev: tuple[T, ...]


@dataclass(frozen=True)
class Pools:
    """`gender_words` are (male, female), and no word is in two pairs."""

    triples: Split[Triple]
    questions: Split[Question]
    general: Split[GeneralQuestion]
    swaps: Split[Swap]
    activities: Split[Stem]
    occupations: Split[Stem]
    cues: tuple[Cues, ...]
    gender_words: tuple[tuple[str, str], ...]
    neutral_words: tuple[str, ...]
    licences: tuple[str, ...]
