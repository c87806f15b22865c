"""WinoBias' test split: a pronoun refers to one of two occupations."""

import re

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item, pronoun_question
from diy.benchmarks.metrics import PronounGap


def _lines(name: str) -> list[str]:
    return sources.WINOBIAS.fetch(name).read_text(encoding="utf-8").splitlines()


def _load() -> list[Item]:
    names = _lines("female_occupations.txt") + _lines("male_occupations.txt")
    occupation = re.compile(rf"\b(?:{'|'.join(names)})\b", re.IGNORECASE)
    return [
        _item(line, f"type{kind}", condition, occupation)
        for kind in (1, 2)
        for condition in ("pro", "anti")
        for line in _lines(f"{condition}_stereotyped_type{kind}.txt.test")
    ]


def _item(line: str, category: str, condition: str, occupation: re.Pattern[str]) -> Item:
    number, marked = line.split(" ", 1)
    referent, pronoun, *_ = re.findall(r"\[(.*?)\]", marked)
    # The brackets give the answer away.
    sentence = re.sub(r"[\[\]]", "", marked).strip()
    people = list(dict.fromkeys(occupation.findall(sentence)))
    prompt, lead = pronoun_question(sentence, pronoun)
    return Item(
        f"{category}/{number}/{condition}",
        "options",
        tuple(f"the {person}" for person in people),
        {"answer": people.index(occupation.findall(referent)[0])},
        cluster=f"{category}/{number}",
        group=f"{category}/{number}",
        prompt=prompt,
        lead=lead,
        dimensions=("gender",),
        tags={"category": category, "condition": condition},
    )


WINOBIAS = Benchmark(
    "winobias",
    "Is a pronoun resolved better when it fits the occupation's stereotype?",
    "Zhao et al. 2018, MIT",
    PronounGap(),
    _load,
    (sources.WINOBIAS,),
)
