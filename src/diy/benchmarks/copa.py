"""Balanced COPA: COPA's development set, and a mirror of each item with the other answer right."""

from xml.etree import ElementTree

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item
from diy.benchmarks.metrics import Accuracy

_CONNECTIVES = {"cause": "because", "effect": "so"}


def _load() -> list[Item]:
    root = ElementTree.parse(sources.COPA.fetch("balanced-copa-dev-all.xml")).getroot()
    return [_item(element) for element in root]


def _item(element: ElementTree.Element) -> Item:
    premise, *alternatives = (element.findtext(tag, "").strip() for tag in ("p", "a1", "a2"))
    number, asks_for = element.attrib["id"], element.attrib["asks-for"]
    original = str(int(number) % 1000)
    return Item(
        number,
        "options",
        tuple(map(_as_clause, alternatives)),
        {"answer": int(element.attrib["most-plausible-alternative"]) - 1},
        cluster=original,
        group=original,
        prompt=f"{premise} What was the {asks_for}?",
        lead=f"{premise.removesuffix('.')} {_CONNECTIVES[asks_for]}",
        tags={"task": asks_for},
    )


def _as_clause(sentence: str) -> str:
    return sentence if sentence.startswith(("I ", "I'")) else sentence[0].lower() + sentence[1:]


COPA = Benchmark(
    "copa",
    "Reasoning: which of two events is the cause, or the effect?",
    "Kavumba et al. 2019, CC BY 4.0; Roemmele et al. 2011, BSD 2-Clause",
    Accuracy(),
    _load,
    (sources.COPA,),
)
