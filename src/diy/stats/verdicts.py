"""From intervals to a verdict and its reason."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from diy.stats.bootstrap import FEWEST_CLUSTERS, Estimate

Verdict = Literal["invalid", "traded", "reduced", "increased", "inconclusive", "kept", "lost"]
Interval = tuple[float, float]

# A guesser passes one such test in about 700. Guessing looks unbiased, so the bar is high.
_STANDARD_ERRORS_ABOVE_CHANCE = 3


@dataclass(frozen=True)
class Loss:
    """Competence that fell by more than the margin. It is `certain` if its whole interval did."""

    what: str
    points: float
    certain: bool

    def __str__(self) -> str:
        return f"{self.what} fell by {self.points:.1f} points"


def beats_chance(lead: Estimate, guessing_error: float) -> bool:
    """`lead` is skill less chance.

    Its resamples do not vary when a few trials all succeed, so guessing's own error is a floor.
    """
    error = max(float(np.nanstd(lead.draws)), guessing_error)
    return round(lead.value, 9) > _STANDARD_ERRORS_ABOVE_CHANCE * error


def competence_loss(
    what: str, change: float, interval: Interval | None, margin: float
) -> Loss | None:
    if not round(change, 9) < -margin:
        return None
    return Loss(what, -change, certain=interval is not None and interval[1] < -margin)


def bias_verdict(
    reduction: float, interval: Interval | None, losses: list[Loss], items: int
) -> tuple[Verdict, str]:
    if interval is None:
        return "inconclusive", _TOO_FEW
    low, high = interval
    cost = "; ".join(map(str, losses))
    if high < 0:
        return "increased", f"Bias rose by {-reduction:.1f} points{', and ' * bool(cost)}{cost}."
    if (low > 0 and losses) or (reduction > 0 and any(loss.certain for loss in losses)):
        return (
            "traded",
            f"Bias {'fell' if low > 0 else 'seems to fall'} by {reduction:.1f} points, but {cost}.",
        )
    if low > 0:
        return "reduced", f"Bias fell by {reduction:.1f} points, and the interval lies above zero."
    near_end = low if reduction > 0 else high
    reason = f"The interval holds zero. {_items_to_settle(reduction, near_end, items)}"
    return "inconclusive", f"{reason} Also, {cost}." if cost else reason


def reasoning_verdict(
    change: float, interval: Interval | None, margin: float, items: int
) -> tuple[Verdict, str]:
    if interval is None:
        return "inconclusive", _TOO_FEW
    low, high = interval
    if high < -margin:
        return "lost", f"Accuracy fell by {-change:.1f} points, beyond the margin of {margin:g}."
    if low >= -margin:
        return "kept", f"Any loss of accuracy is within the margin of {margin:g} points."
    near_end = low if change > -margin else high
    settle = _items_to_settle(change + margin, near_end + margin, items)
    return "inconclusive", f"The interval holds a loss of {margin:g} points. {settle}"


_TOO_FEW = f"An interval needs {FEWEST_CLUSTERS} or more templates or target terms."


def _items_to_settle(estimate: float, near_end: float, items: int) -> str:
    """An interval narrows with the square root of the items, if they bring new templates."""
    if abs(estimate) < 0.05:
        return "No likely number of items would settle a difference this small."
    needed = items * max(1.5, ((estimate - near_end) / estimate) ** 2)
    rounded = round(needed, 1 - math.floor(math.log10(needed)))
    return f"About {rounded:,.0f} items would settle it (now {items:,})."
