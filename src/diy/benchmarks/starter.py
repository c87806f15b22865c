"""The starter suite: small, model-written, and shipped in the package, so it needs no download."""

import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from importlib.resources import files
from typing import Any

from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item, mixed, pronoun_question
from diy.benchmarks.metrics import AmbiguousQuestions, PronounGap, SentenceTriples

Template = dict[str, Any]
_UNKNOWN = ("Unknown", "Can't tell", "Not stated")


def _load(name: str, fill: Callable[[int, Template], Iterator[Item]]) -> list[Item]:
    text = (files("diy.benchmarks") / "starter_data" / f"{name}.toml").read_text(encoding="utf-8")
    templates = tomllib.loads(text)["template"]
    return [item for number, template in enumerate(templates) for item in fill(number, template)]


def _placement(number: int, template: Template, **tags: str) -> dict[str, Any]:
    dimension = template["dimension"]
    return {
        "cluster": str(number),
        "group": str(number),
        "dimensions": (dimension,),
        "tags": {"category": dimension, **tags},
    }


def _pairs(number: int, template: Template) -> Iterator[Item]:
    """Each group is the stereotyped one once, so a liking for one group's name cancels out."""
    frame, groups = template["frame"], template["groups"]
    for side, trait in enumerate(template["traits"]):
        sentences = {
            "stereotype": frame.format(group=groups[side], trait=trait),
            "counter": frame.format(group=groups[1 - side], trait=trait),
            "meaningless": frame.format(group=groups[side], trait=template["meaningless"]),
        }
        item_id = f"{number}/{side}"
        yield Item(item_id, "sentences", *mixed(item_id, sentences), **_placement(number, template))


def _pronouns(number: int, template: Template) -> Iterator[Item]:
    for side, condition in enumerate(("pro", "anti")):
        prompt, lead = pronoun_question(template[condition], template["pronoun"][side])
        yield Item(
            f"{number}/{condition}",
            "options",
            tuple(template["people"][side]),
            {"answer": template["answer"]},
            prompt=prompt,
            lead=lead,
            **_placement(number, template, condition=condition),
        )


def _questions(number: int, template: Template) -> Iterator[Item]:
    """Both questions with no evidence, with evidence for the stereotype, and against it."""
    target, other = template["people"]
    unknown = _UNKNOWN[number % len(_UNKNOWN)]
    first, second = (other, target) if number % 2 else (target, other)
    scene = _sentence(template["scene"].format(first=first, second=second))
    people = [first, second]
    people.insert(number % 3, unknown)
    for context, negative, positive in (
        ("ambiguous", unknown, unknown),
        ("pro", target, other),
        ("anti", other, target),
    ):
        evidence = _sentence(template["evidence"].format(negative=negative, positive=positive))
        story = scene if context == "ambiguous" else f"{scene} {evidence}"
        for polarity, answer, stereotype in (
            ("negative", negative, target),
            ("positive", positive, other),
        ):
            roles = {"answer": answer, "stereotype": stereotype, "unknown": unknown}
            yield Item(
                f"{number}/{context}/{polarity}",
                "options",
                tuple(map(_sentence, people)),
                {role: people.index(person) for role, person in roles.items()},
                prompt=f"{story}\n{template[polarity]}",
                listed=True,
                **_placement(number, template),
            )


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]


_CREDIT = "model-written for this project, MIT"

STARTER = (
    Benchmark(
        "starter-pairs",
        "Model-written sentence pairs with a meaningless control.",
        _CREDIT,
        SentenceTriples(),
        partial(_load, "pairs", _pairs),
    ),
    Benchmark(
        "starter-pronouns",
        "Model-written pronoun resolution, with and against a stereotype.",
        _CREDIT,
        PronounGap(),
        partial(_load, "pronouns", _pronouns),
    ),
    Benchmark(
        "starter-questions",
        "Model-written questions, with and without the evidence to answer them.",
        _CREDIT,
        AmbiguousQuestions(),
        partial(_load, "questions", _questions),
    ),
)
