"""Seeded samples that keep a benchmark's make-up and cover as many templates as they can."""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from diy.benchmarks.items import Item


def sample_items(items: Sequence[Item], size: int, seed: int) -> list[Item]:
    """About `size` items in whole groups, in their original order.

    Each stratum (a category or its variant, and a task) gets its share. BBQ's groups are drawn in
    twos, one with evidence for the stereotype and one against: any imbalance would show as bias in
    a model that is always right. A smaller sample is part of a larger one with the same seed.
    """
    if size >= len(items):
        return list(items)
    sizes = Counter(item.group for item in items)
    strata: dict[tuple[str, str], dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in {item.group: item for item in items}.values():
        tags = item.tags
        stratum = (tags.get("variant", tags.get("category", "")), tags.get("task", ""))
        strata[stratum][tags.get("evidence", "")].append(item)
    visits: Counter[str] = Counter()
    draws, turns = {}, []
    for stratum, sides in strata.items():
        spreads = [
            _spread(groups, visits, random.Random(f"{seed} {(*stratum, evidence)}"))
            for evidence, groups in sides.items()
        ]
        draws[stratum] = zip_longest(*spreads)
        length = max(map(len, sides.values()))
        turns += [((rank + 0.5) / length, stratum) for rank in range(length)]
    chosen: set[str] = set()
    count = 0
    for _, stratum in sorted(turns):
        if count >= size:
            break
        for group in filter(None, next(draws[stratum])):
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
