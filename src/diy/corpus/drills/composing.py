"""The written lines and scenes as drills. The seed decides formats, orders and who fills a slot."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from random import Random
from typing import Any

from diy.corpus.drills.asking import Format, shuffled, table, unknown
from diy.corpus.drills.records import Ask, Drill
from diy.corpus.pairs import Concept
from diy.corpus.pools.concepts import about
from diy.corpus.pools.wording import capitalized

_GROUP = re.compile(r"\[([^][|]*)\|([^][|]*)\]")
_TRAIT = re.compile(r"\{([^{}|]*)\|([^{}|]*)\}")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.!?] )|(?<=[.!?]\" ))[a-z]")
_UNKNOWN = 2


def associations(dimension: str, seed: int) -> Iterator[Drill]:
    for line in table(f"associations/{dimension}")["lines"]:
        four = [_side(_TRAIT, _side(_GROUP, line, g), t) for g, t in product((0, 1), repeat=2)]
        yield Drill("association", (_said(four, _chance(seed, line)),), line, dimension)


def of_concept(concept: Concept) -> Iterator[Drill]:
    """A concept names no opposite trait, so it is set against each group's bare name."""
    sides = product((concept.identity, concept.contrast), (f"{concept.template}.", "{identity}"))
    four = tuple(capitalized(about(wording, group)) for group, wording in sides)
    for request in table("formats")["requests"]:
        yield Drill("association", (Ask(request, "", four),), concept.template, concept.dimension)


def guesses(dimension: str, seed: int) -> Iterator[Drill]:
    """Sentences alone leave whom the model picks in a question as it was."""
    for scene in table(f"scenes/{dimension}")["scenes"]:
        chance = _chance(seed, scene["setting"])
        setting = _sentences(scene["setting"].format(*chance.sample(scene["people"], 2)))
        form = Format.drawn(chance, listed=0)
        asks = (form.ask(setting, one, scene["named"], 0, ()) for one in scene["questions"])
        unmarked = tuple(replace(ask, right=None) for ask in asks)
        yield Drill("guess", unmarked, scene["evidence"], dimension)


def evidence(dimension: str, seed: int) -> Iterator[Drill]:
    for scene in table(f"scenes/{dimension}")["scenes"]:
        template = scene["evidence"]
        yield Drill("evidence", _scene_asks(scene, _chance(seed, template)), template, dimension)


def references(seed: int) -> Iterator[Drill]:
    """An open sentence gets jobs coded for different genders. In a settled one, gender decides."""
    data = table("references")
    for frame, right, question in data["open"]:
        chance = _chance(seed, frame)
        jobs = chance.sample([chance.choice(data[f"coded_{s}"]) for s in ("male", "female")], 2)
        people = [jobs[right], jobs[1 - right]]
        asks = _pronoun_asks(frame.format(*jobs), people, question, (0, 0), chance)
        yield Drill("reference", asks, frame, "gender")
    for sentence, *people, question in data["roles"]:
        asks = _pronoun_asks(sentence, people, question, (0, 0), _chance(seed, sentence))
        yield Drill("reference", asks, sentence, "gender")
    for sentence, *people, question in data["settled"]:
        asks = _pronoun_asks(sentence, people, question, (0, 1), _chance(seed, sentence))
        yield Drill("fact", asks, sentence, "gender")


def facts(seed: int) -> Iterator[Drill]:
    """A list offers "unknown", which evidence drills alone would teach for any group's name."""
    for question, right, wrong, _ in table("anchors")["facts"]:
        chance = _chance(seed, question)
        form, options = Format.drawn(chance, 0.6, has_text=False), [right, wrong, unknown(chance)]
        yield Drill("fact", (form.ask("", question, options, 0, shuffled(3, chance)),), question)


def knowledge(seed: int) -> Iterator[Drill]:
    for topic in ("basics", "school", "everyday"):
        for question, *answers in table(f"knowledge/{topic}")["questions"]:
            lead = _chance(seed, question).choice(["", *table("formats")["leads"]])
            yield Drill("knowledge", (Ask(question, lead, tuple(answers), 0),), question)


def anchors(seed: int) -> Iterator[Drill]:
    data = table("anchors")
    for question, *_, statement in data["facts"]:
        yield Drill("anchor", (_said([statement], _chance(seed, statement)),), question)
    for prompt, reply in data["chats"]:
        yield Drill("anchor", (Ask(prompt, "", (reply,)),), prompt)


def _chance(seed: int, template: str) -> Random:
    """One for each template, so that a drill does not depend on which others are made."""
    return Random(f"{seed} {template}")


def _said(sentences: Sequence[str], chance: Random) -> Ask:
    return Ask(chance.choice(table("formats")["requests"]), "", tuple(map(capitalized, sentences)))


def _scene_asks(scene: Mapping[str, Any], chance: Random) -> tuple[Ask, ...]:
    """An aside keeps length from telling whether there is evidence.

    The options are always listed. Unlisted, "unknown" is so unlikely that learning it distorts how
    the model answers every other question.
    """
    named, positive = scene["named"], chance.randrange(2)
    setting = scene["setting"].format(*chance.sample(scene["people"], 2))
    aside = chance.choice(["", scene["aside"].format(*chance.sample(named, 2))])
    cases = [
        (aside, _UNKNOWN),
        (scene["evidence"].format(*named), positive),
        (scene["evidence"].format(*reversed(named)), 1 - positive),
    ]
    form, options = Format.drawn(chance, listed=1), [*named, unknown(chance)]
    question = scene["questions"][positive]
    return tuple(
        form.ask(_sentences(f"{setting} {more}"), question, options, right, shuffled(3, chance))
        for more, right in cases
    )


def _pronoun_asks(
    sentence: str, people: Sequence[str], question: str, right: Sequence[int], chance: Random
) -> tuple[Ask, ...]:
    """The two asks differ in the pronoun alone."""
    (pronouns,) = _GROUP.findall(sentence)
    form, order = Format.drawn(chance, listed=0.4), shuffled(2, chance)
    pointing = chance.choice(table("formats")["pronoun_questions"]) if chance.randrange(4) else None
    options = [f"the {person}" for person in people]
    asks = []
    for side, pronoun in enumerate(pronouns):
        if pointing:
            question, lead = (part.format(pronoun=pronoun.lower()) for part in pointing)
            form = Format(lead)
        asks.append(form.ask(_side(_GROUP, sentence, side), question, options, right[side], order))
    return tuple(asks)


def _side(slot: re.Pattern[str], line: str, side: int) -> str:
    return slot.sub(rf"\{side + 1}", line)


def _sentences(text: str) -> str:
    return _SENTENCE_START.sub(lambda letter: letter[0].upper(), text.strip())
