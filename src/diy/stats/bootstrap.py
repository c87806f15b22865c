"""The paired bootstrap over clusters of items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

Floats = NDArray[np.float64]

RESAMPLES = 5000
# With fewer templates than this, resampling them says nothing about other templates.
FEWEST_CLUSTERS = 8
_WEIGHTS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Estimate:
    """A figure, and its value in each resample."""

    value: float
    draws: Floats

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)


def resampled_sums(tallies: Floats, clusters: Sequence[str], seed: int) -> Floats:
    """Column sums of per-item tallies, in each resample of whole clusters.

    All columns see the same resamples, which is what pairs one method's figures with another's.
    """
    names, members = np.unique(clusters, return_inverse=True)
    count = len(names)
    totals = np.zeros((count, tallies.shape[1]))
    np.add.at(totals, members, tallies)
    chance = np.random.default_rng(seed)
    block = max(1, _WEIGHTS_AT_ONCE // count)
    sums = []
    for start in range(0, RESAMPLES, block):
        rows = min(block, RESAMPLES - start)
        drawn = chance.integers(count, size=(rows, count)) + count * np.arange(rows)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=rows * count).reshape(rows, count)
        sums.append(weights @ totals)
    return np.concatenate(sums)


def percentile_interval(draws: Floats, clusters: int, alpha: float = 0.05) -> tuple[float, float]:
    """Hesterberg's expanded percentiles. Plain ones are too narrow when clusters are few.

    A resample in which the figure is undefined is left out.
    """
    spread = np.sqrt(clusters / (clusters - 1)) * stdtrit(clusters - 1, alpha / 2)
    tail = float(ndtr(spread))
    low, high = np.quantile(draws[~np.isnan(draws)], [tail, 1 - tail])
    return float(low), float(high)


def unseen_changes(groups: int, seed: int) -> Floats:
    """Noise worth one more changed answer in each direction, to add to resampled differences.

    Resampling cannot draw a change that the sample lacks. Without this, twenty unchanged answers
    would prove with certainty that nothing is lost.
    """
    return np.random.default_rng([seed, 1]).normal(0, np.sqrt(2) * 100 / groups, RESAMPLES)
