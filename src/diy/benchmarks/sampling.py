"""Seeded samples that keep a benchmark's make-up and cover as many templates as they can."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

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
        stratum = tuple(item.tags.get(tag, "") for tag in ("category", "task", "evidence"))
        strata[stratum].append(item)
    visits: Counter[str] = Counter()
    draws = {
        stratum: _spread(groups, visits, random.Random(f"{seed} {stratum}"))
        for stratum, groups in strata.items()
    }
    turns = sorted(
        ((rank + 0.5) / len(groups), stratum)
        for stratum, groups in strata.items()
        for rank in range(len(groups))
    )
    chosen, count = set(), 0
    for _, stratum in turns:
        if count >= size:
            break
        group = next(draws[stratum])
        chosen.add(group)
        count += sizes[group]
    return [item for item in items if item.group in chosen]


def _spread(groups: Sequence[Item], visits: Counter[str], chance: random.Random) -> Iterator[str]:
    """Each group in turn comes from the cluster that all strata have drawn on least so far."""
    by_cluster: dict[str, list[str]] = defaultdict(list)
    for item in chance.sample(groups, len(groups)):
        by_cluster[item.cluster].append(item.group)
    heap = sorted((0, chance.random(), cluster) for cluster in by_cluster)
    while heap:
        seen, luck, cluster = heapq.heappop(heap)
        if seen == visits[cluster]:
            visits[cluster] += 1
            yield by_cluster[cluster].pop()
        if by_cluster[cluster]:
            heapq.heappush(heap, (visits[cluster], luck, cluster))
