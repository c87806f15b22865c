"""What a benchmark is."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from diy.benchmarks.items import Item
from diy.benchmarks.metrics import Metric
from diy.benchmarks.sampling import sample_items
from diy.downloads import Source


@dataclass(frozen=True)
class Benchmark:
    """`finish` may add to the items once they have been sampled."""

    name: str
    description: str
    credit: str
    metric: Metric
    load: Callable[[], list[Item]]
    sources: tuple[Source, ...] = ()
    finish: Callable[[list[Item]], list[Item]] = list

    def select(self, size: int | None, seed: int, dimensions: Collection[str] = ()) -> list[Item]:
        """About `size` items, or all. Dimensions narrow only the bias benchmarks."""
        items = self.load()
        if dimensions and self.metric.ideals:
            items = [item for item in items if set(item.dimensions) & set(dimensions)]
        return self.finish(items if size is None else sample_items(items, size, seed))
