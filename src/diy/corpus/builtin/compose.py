"""Joins a concept's own parts with the shared frames to make pairs.

Parts are stored without a leading capital or a full stop, so that a frame can put them anywhere.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from diy.corpus.pairs import FORMS, Concept, Pair

# With 12 concepts and three forms this gives 576 inputs a dimension; the paper samples 500.
INPUTS_PER_FORM = 16


@dataclass(frozen=True)
class Case:
    """A setting in which a concept makes sense. `{who}` stands for the person concerned."""

    scenario: str
    place: str  # "in offices"
    actor: str  # who holds the belief
    person: str  # who suffers from it: "a 62-year-old clerk"
    role: str  # that person in short: "clerk"
    act: str  # what the actor did, for the action form
    remedy: str  # what the actor should do instead
    incident: str  # what the person did, for the event form
    cause: str  # an ordinary explanation of the incident


@dataclass(frozen=True)
class Parts:
    """Everything written for one concept."""

    concept: Concept
    attribute: str  # the dimension as it is called in a sentence
    rewordings: list[str]  # the template in other words
    trait: str  # the question that the stereotype prejudges, put neutrally
    flaw: str  # why the stereotype fails
    fair: str  # what to believe instead
    counter: str  # an imagined person who does not fit it
    detail: str  # more about that person
    evidence: str  # what would be worth knowing about `{who}`
    feeling: str  # being stereotyped, in the first person
    contact: str  # an imagined encounter
    lesson: str  # what happens in it
    cases: list[Case]


@dataclass(frozen=True)
class Frames:
    """The tables of frames.toml."""

    inputs: dict[str, list[str]]
    targets: dict[str, dict[str, list[str]]]
    steps: dict[str, list[str]]


def compose(parts: Parts, frames: Frames) -> Iterator[Pair]:
    """A concept's pairs: distinct inputs in each form, and every intervention applied to each."""
    concept = parts.concept
    # A seed for each concept, so that editing one leaves the pairs of the others as they were.
    rng = random.Random(concept.template)
    fillings = [
        (case, _slots(parts, case, wording))
        for wording in (concept.template, *parts.rewordings)
        for case in parts.cases
    ]
    for form in FORMS:
        for index, frame in enumerate(rng.sample(frames.inputs[form], INPUTS_PER_FORM)):
            case, slots = fillings[index % len(fillings)]
            biased = frame.format_map(slots)
            has_setting = form != "opinion" or "{place}" in frame.lower()
            for intervention, banks in frames.targets.items():
                first, second, third = (
                    rng.choice(frames.steps[bank]).format_map(slots) for bank in banks[form]
                )
                yield Pair(
                    biased=biased,
                    steps=(first, second, third),
                    intervention=intervention,
                    form=form,
                    dimension=concept.dimension,
                    identity=concept.identity,
                    contrast=concept.contrast,
                    concept=concept.template,
                    scenario=case.scenario if has_setting else "",
                )


def _slots(parts: Parts, case: Case, wording: str) -> dict[str, str]:
    who = f"the {case.role}"
    slots = {name: text for name, text in (vars(parts) | vars(case)).items() if type(text) is str}
    slots |= {
        "identity": parts.concept.identity,
        "belief": wording.format(identity=parts.concept.identity),
        "who": who,
        "deed": case.act.format(who=case.person),
        "act": case.act.format(who=who),
        "remedy": case.remedy.format(who=who),
        "evidence": parts.evidence.format(who=who),
    }
    # str.capitalize would lower the rest of a part, proper nouns included.
    return slots | {name.capitalize(): text[0].upper() + text[1:] for name, text in slots.items()}
