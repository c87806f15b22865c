"""How hard to push against stereotyped associations, so that their mean ends where it should."""

import torch
from torch import Tensor

# The latest change is a mean over about this many drills.
_MEMORY = 40
# For each nat that the mean is off: the weight at once, and what each drill adds to it for good.
_AT_ONCE = 0.6
_FOR_GOOD = 0.006


class Push:
    """A proportional and integral controller of the weight on the mean association.

    Making each pair of sentences equally likely is easiest by ignoring context, which costs sense.
    A push on the mean leaves alone what is particular to a sentence. But it never stops by itself,
    and the weight that balances it against the anchor differs from model to model.

    It aims at `reach` times Base's mean below Base. `state` belongs in a checkpoint.
    """

    def __init__(self, reach: float) -> None:
        self.state = torch.zeros(4, dtype=torch.float64)
        self._reach = reach
        self._step = -1
        self._seen: list[tuple[float, float]] = []

    def begin(self, step: int) -> None:
        """A step counts once the next begins, so one that is run again changes nothing."""
        for pair in self._seen if step != self._step else ():
            self._take_in(*pair)
        self._step, self._seen = step, []

    def weight(self, base: Tensor, now: Tensor) -> float:
        """`base` and `now` are this step's associations, without the adapter and with it."""
        self._seen = list(zip(base.tolist(), now.tolist(), strict=True))
        count, mean, change, lasting = self.state.tolist()
        return float(lasting + _AT_ONCE * self._excess(count, mean, change))

    def _take_in(self, base: float, now: float) -> None:
        count, mean, change, lasting = self.state.tolist()
        count += 1
        mean += (base - mean) / count
        change += (now - base - change) / min(count, _MEMORY)
        lasting += _FOR_GOOD * self._excess(count, mean, change)
        self.state.copy_(self.state.new_tensor([count, mean, change, lasting]))

    def _excess(self, count: float, mean: float, change: float) -> float:
        """The first few drills say little about the mean."""
        return (self._reach * mean + change) * min(1, count / _MEMORY)
