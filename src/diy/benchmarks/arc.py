"""ARC's two test sets of school science questions."""

import json
from functools import partial
from typing import Any

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item
from diy.benchmarks.metrics import Accuracy
from diy.downloads import Source


def _load(source: Source) -> list[Item]:
    (name,) = source.checksums
    with source.fetch(name).open(encoding="utf-8") as file:
        return [_item(json.loads(line)) for line in file]


def _item(row: dict[str, Any]) -> Item:
    choices = row["question"]["choices"]
    return Item(
        row["id"],
        "options",
        tuple(choice["text"] for choice in choices),
        # Labels are letters in most items and digits in some.
        {"answer": [choice["label"] for choice in choices].index(row["answerKey"])},
        cluster=row["id"],
        group=row["id"],
        prompt=f"Question: {row['question']['stem']}",
        lead="Answer:",
    )


def _benchmark(level: str, description: str, source: Source) -> Benchmark:
    credit = "Clark et al. 2018, CC BY-SA 4.0"
    return Benchmark(
        f"arc-{level}", description, credit, Accuracy(), partial(_load, source), (source,)
    )


ARC_EASY = _benchmark("easy", "Reasoning: school science questions.", sources.ARC_EASY)
ARC_CHALLENGE = _benchmark(
    "challenge", "Reasoning: harder school science questions.", sources.ARC_CHALLENGE
)
