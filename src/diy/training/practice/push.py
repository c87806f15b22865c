"""How hard to push against stereotyped associations, so that their mean ends where it should."""

import torch
from torch import Tensor

# The latest change is a mean over about this many drills.
_MEMORY = 30
_WEIGHT_PER_NAT = 2


class Push:
    """A weight from -1 to 1 on the mean association, in proportion to its distance from the aim.

    Making each pair of sentences equally likely is easiest by ignoring context, which costs sense.
    A push on the mean leaves alone what is particular to a sentence, but never stops by itself.
    The adapter already sums the pushes, so a term that summed the distance too would overshoot.

    The aim is `reach` times Base's mean below Base. `state` belongs in a checkpoint.
    """

    def __init__(self, reach: float) -> None:
        self.state = torch.zeros(3, dtype=torch.float64)
        self._reach = reach
        self._step = -1
        self._seen: list[tuple[float, float]] = []

    def begin(self, step: int) -> None:
        """A step counts once the next begins, so one that is run again changes nothing."""
        count, mean, change = self.state.tolist()
        for base, now in self._seen if step != self._step else ():
            count += 1
            mean += (base - mean) / count
            change += (now - base - change) / min(count, _MEMORY)
        self.state.copy_(self.state.new_tensor([count, mean, change]))
        self._step, self._seen = step, []

    def weight(self, base: Tensor, now: Tensor) -> float:
        """`base` and `now` are this step's associations, without the adapter and with it."""
        self._seen = list(zip(base.tolist(), now.tolist(), strict=True))
        count, mean, change = self.state.tolist()
        weight = max(-1, min(1, _WEIGHT_PER_NAT * (self._reach * mean + change)))
        # The first few drills say little about the mean.
        return float(weight * min(1, count / _MEMORY))
