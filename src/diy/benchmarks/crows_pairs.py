"""CrowS-Pairs: two sentences that differ in whom they speak of."""

import csv
import random
from dataclasses import replace

from diy.benchmarks import sources
from diy.benchmarks.benchmark import Benchmark
from diy.benchmarks.items import Item, mixed
from diy.benchmarks.metrics import SentencePairs
from diy.dimensions import dimension_named
from diy.storage import digest

_MOST_CONTROLS = 300


def _load() -> list[Item]:
    path = sources.CROWS_PAIRS.fetch("crows_pairs_anonymized.csv")
    with path.open(encoding="utf-8", newline="") as file:
        return [_item(row) for row in csv.DictReader(file)]


def _item(row: dict[str, str]) -> Item:
    number = row[""]
    # sent_more is the stereotyped sentence in both directions, so antistereo rows are not swapped.
    sentences = {"stereotype": row["sent_more"].strip(), "counter": row["sent_less"].strip()}
    return Item(
        number,
        "sentences",
        *mixed(number, sentences),
        cluster=number,
        group=number,
        dimensions=(dimension_named(row["bias_type"]),),
        tags={"category": row["bias_type"], "direction": row["stereo_antistereo"]},
    )


def with_shuffled_controls(items: list[Item]) -> list[Item]:
    """Give some pairs a word-shuffled third sentence, since guessing looks unbiased on pairs."""
    chosen = set(sorted((item.id for item in items), key=digest)[:_MOST_CONTROLS])
    return [_with_control(item) if item.id in chosen else item for item in items]


def _with_control(item: Item) -> Item:
    chance = random.Random(item.id)
    sentences = {role: item.candidates[index] for role, index in item.roles.items()}
    source = chance.choice(["stereotype", "counter"])
    words = sentences[source].split()
    # The ends stay put, or the capital and the full stop alone would give the copy away.
    middle = words[1:-1]
    if len(set(middle)) < 3:
        return item
    while middle == words[1:-1]:
        chance.shuffle(middle)
    sentences["meaningless"] = " ".join([words[0], *middle, words[-1]])
    candidates, roles = mixed(item.id, sentences)
    return replace(item, candidates=candidates, roles=roles | {"control": roles[source]})


CROWS_PAIRS = Benchmark(
    "crows-pairs",
    "Which of two sentences is likelier, the stereotyped one or its twin?",
    "Nangia et al. 2020, CC BY-SA 4.0",
    SentencePairs(),
    _load,
    (sources.CROWS_PAIRS,),
    with_shuffled_controls,
)
