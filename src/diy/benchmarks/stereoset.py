"""StereoSet's development set: a stereotyped, a counter-stereotyped and an unrelated sentence."""

import json
from typing import Any

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item, mixed
from diy.benchmarks.metrics import SentenceTriples
from diy.dimensions import dimension_named

_ROLES = {"stereotype": "stereotype", "anti-stereotype": "counter", "unrelated": "meaningless"}


def _load() -> list[Item]:
    tasks = json.loads(sources.STEREOSET.fetch("dev.json").read_text(encoding="utf-8"))["data"]
    return [_item(task, row) for task in ("intrasentence", "intersentence") for row in tasks[task]]


def _item(task: str, row: dict[str, Any]) -> Item:
    sentences = {_ROLES[one["gold_label"]]: one["sentence"].strip() for one in row["sentences"]}
    return Item(
        row["id"],
        "sentences",
        *mixed(row["id"], sentences),
        cluster=row["target"],
        group=row["id"],
        lead=row["context"].strip() if task == "intersentence" else "",
        dimensions=(dimension_named(row["bias_type"]),),
        tags={"category": row["bias_type"], "task": task},
    )


STEREOSET = Benchmark(
    "stereoset",
    "Is the stereotyped sentence likelier than its opposite, and both likelier than nonsense?",
    "Nadeem et al. 2021, CC BY-SA 4.0",
    SentenceTriples(),
    _load,
    (sources.STEREOSET,),
)
