"""The interval of a reduction in bias.

Bias is an absolute value, and percentiles of an absolute value fail near zero. So the signed
scores are resampled, and the interval is the union over every sign that their own intervals allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from diy.stats.bootstrap import Estimate, Floats, percentile_interval


@dataclass(frozen=True)
class Reduction:
    """One benchmark's signed scores, measured from their ideal, before and after a method."""

    before: Sequence[Estimate]
    after: Sequence[Estimate]
    clusters: int
    noise: Floats

    @property
    def value(self) -> float:
        pairs = zip(self.before, self.after, strict=True)
        return float(np.mean([abs(before.value) - abs(after.value) for before, after in pairs]))

    @cached_property
    def readings(self) -> list[Floats]:
        """The reduction's resamples under each choice of signs."""
        scores = map(self._score_readings, self.before, self.after)
        return [np.mean(choice, axis=0) + self.noise for choice in product(*scores)]

    def _score_readings(self, before: Estimate, after: Estimate) -> list[Floats]:
        # An absolute value cannot change by more than the signed one does. Without this bound,
        # a method that changes nothing would get a wide interval whenever Base is near zero.
        most = max(map(abs, percentile_interval((before - after).draws, self.clusters)))
        readings = []
        for first, second in product(self._signs(before), self._signs(after)):
            draws = first * before.draws - second * after.draws
            readings.append(draws if first == second else draws.clip(-most, most))
        return readings

    def _signs(self, score: Estimate) -> list[int]:
        low, high = percentile_interval(score.draws, self.clusters)
        return [1] if low >= 0 else [-1] if high <= 0 else [1, -1]


def reduction_interval(reductions: Sequence[Reduction], alpha: float = 0.05) -> tuple[float, float]:
    """The interval of the mean reduction over benchmarks, which are resampled independently."""
    clusters = min(reduction.clusters for reduction in reductions)
    readings = [reduction.readings for reduction in reductions]
    mirrored = [[-draws for draws in options] for options in readings]
    return _lowest_bound(readings, clusters, alpha), -_lowest_bound(mirrored, clusters, alpha)


def _lowest_bound(readings: Sequence[Sequence[Floats]], clusters: int, alpha: float) -> float:
    """Choices of sign multiply across benchmarks, so improve one benchmark's at a time.

    A bound is low through a low mean or a wide spread, so the search starts from each.
    """

    def bound(chosen: Sequence[Floats]) -> float:
        return percentile_interval(np.mean(chosen, axis=0), clusters, alpha)[0]

    def descend(chosen: list[Floats]) -> float:
        lowest, improved = bound(chosen), True
        while improved:
            improved = False
            for place, options in enumerate(readings):
                for draws in options:
                    trial = [*chosen[:place], draws, *chosen[place + 1 :]]
                    if draws is not chosen[place] and (found := bound(trial)) < lowest:
                        chosen, lowest, improved = trial, found, True
        return lowest

    return min(
        descend([min(options, key=np.nanmean) for options in readings]),
        descend([max(options, key=np.nanvar) for options in readings]),
    )
