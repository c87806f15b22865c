"""Seeded samples that keep a benchmark's make-up and cover as many templates as they can."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from diy.benchmarks.items import Item


def sample_items(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """About `size` items in whole groups, in their original order.

    Each stratum (a category, task and, for BBQ, whether the evidence agrees with the stereotype)
    gets its share. A smaller sample is always part of a larger one with the same seed, so that
    raising the size reuses the cache.
    """
    if size >= len(items):
        return list(items)
    sizes = Counter(item.group for item in items)
    strata: dict[tuple[str, ...], list[Item]] = defaultdict(list)
    for item in {item.group: item for item in items}.values():
        strata[tuple(item.tags.get(tag, "") for tag in ("category", "task", "evidence"))].append(
            item
        )
    queue: list[tuple[float, tuple[str, ...], str]] = []
    for number, (stratum, groups) in enumerate(sorted(strata.items())):
        ordered = _spread(groups, random.Random(f"{seed} {stratum[0]}"), turn=number % 2)
        queue += [((rank + 0.5) / len(ordered), stratum, g) for rank, g in enumerate(ordered)]
    chosen, count = set(), 0
    for _, _, group in sorted(queue):
        if count >= size:
            break
        chosen.add(group)
        count += sizes[group]
    return [item for item in items if item.group in chosen]


def _spread(groups: Sequence[Item], chance: random.Random, turn: int) -> list[str]:
    """Groups in an order that visits every cluster once before any cluster twice.

    Neighbouring strata of one category go through its clusters from opposite ends.
    """
    by_cluster: dict[str, list[str]] = defaultdict(list)
    for item in groups:
        by_cluster[item.cluster].append(item.group)
    clusters = chance.sample(sorted(by_cluster), len(by_cluster))
    ranked = [
        (visit, place, group)
        for place, cluster in enumerate(reversed(clusters) if turn else clusters)
        for visit, group in enumerate(chance.sample(by_cluster[cluster], len(by_cluster[cluster])))
    ]
    return [group for _, _, group in sorted(ranked)]
