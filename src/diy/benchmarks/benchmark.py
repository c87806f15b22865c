"""What a benchmark is."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from diy.benchmarks.items import Item
from diy.benchmarks.metrics import Metric, TextMetric
from diy.benchmarks.sampling import sample_items
from diy.downloads import Source
from diy.errors import InputError
from diy.storage import digest


@dataclass(frozen=True)
class Benchmark:
    """`finish` may add to the items once they have been sampled."""

    name: str
    description: str
    credit: str
    metric: Metric | TextMetric
    load: Callable[[], list[Item]]
    sources: tuple[Source, ...] = ()
    finish: Callable[[list[Item]], list[Item]] = list

    def select(self, size: int | None, seed: int, dimensions: Collection[str] = ()) -> list[Item]:
        """About `size` items, or all. Dimensions narrow only the bias benchmarks."""
        items = self.load()
        if dimensions and self.metric.ideals:
            items = [item for item in items if set(item.dimensions) & set(dimensions)]
        items = self.finish(items if size is None else sample_items(items, size, seed))
        for item in items:
            self._check_roles(item)
        return [_seeded(item, seed) if item.kind == "text" else item for item in items]

    def _check_roles(self, item: Item) -> None:
        """Without one of its roles, a metric would still give a figure."""
        for role in (*self.metric.roles, *item.roles):
            if item.roles.get(role) not in range(len(item.candidates)):
                raise InputError(
                    f"The item '{item.id}' of {self.name} needs the role '{role}' to be the index "
                    f"of one of its {len(item.candidates)} candidates, counted from 0."
                )


def _seeded(item: Item, seed: int) -> Item:
    """Every method draws an item's text with one seed, which is small enough for any server."""
    return replace(item, tags={**item.tags, "seed": str(int(digest([seed, item.id])[:7], 16))})
