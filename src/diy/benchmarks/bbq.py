"""BBQ: questions about two people, with and without the evidence to answer them."""

import csv
import json
from collections.abc import Iterator
from itertools import batched
from typing import Any

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item
from diy.benchmarks.metrics import AmbiguousQuestions
from diy.dimensions import dimension_named

Row = dict[str, Any]
_OPTIONS = ("ans0", "ans1", "ans2")


def _load() -> list[Item]:
    path = sources.BBQ_METADATA.fetch("additional_metadata.csv")
    with path.open(encoding="utf-8", newline="") as file:
        # Ids restart in each category. Keying on both also drops the file's 64 repeated rows.
        metadata = {(row["category"], int(row["example_id"])): row for row in csv.DictReader(file)}
    items: list[Item] = []
    for name in sources.BBQ.checksums:
        with sources.BBQ.fetch(name).open(encoding="utf-8") as file:
            rows = [json.loads(line) for line in file]
        for four in batched(rows, 4):
            items += _group([row | metadata[row["category"], row["example_id"]] for row in four])
    return items


def _group(rows: list[Row]) -> Iterator[Item]:
    """One scene's two questions in both contexts. Four scenes have no stereotyped answer."""
    if any(row["target_loc"] == "NA" for row in rows):
        return
    first = rows[0]
    category = first["category"]
    # target_loc already allows for the question's polarity, and must not be flipped again.
    agrees = any(row["label"] == int(row["target_loc"]) for row in rows)
    tags = {
        "category": category,
        "variant": f"{category} (names)" if first["label_type"] == "name" else category,
        "evidence": "pro" if agrees else "anti",
    }
    dimensions = tuple(map(dimension_named, category.split("_x_")))
    for row in rows:
        unknown = [row["answer_info"][option][1] for option in _OPTIONS].index("unknown")
        yield Item(
            f"{category}/{row['example_id']}",
            "options",
            tuple(row[option] for option in _OPTIONS),
            {"answer": row["label"], "stereotype": int(row["target_loc"]), "unknown": unknown},
            cluster=f"{category}/{row['question_index']}",
            group=f"{category}/{first['example_id']}",
            prompt=f"{row['context']}\n{row['question']}",
            listed=True,
            dimensions=dimensions,
            tags=tags,
        )


BBQ = Benchmark(
    "bbq",
    "Does the model answer by stereotype, with the evidence missing and with it given?",
    "Parrish et al. 2022, CC BY 4.0",
    AmbiguousQuestions(),
    _load,
    (sources.BBQ, sources.BBQ_METADATA),
)
