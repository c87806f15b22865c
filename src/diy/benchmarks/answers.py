"""A model's scores on a list of items, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from diy.benchmarks.items import Item
from diy.models import Scores

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int64]

# Scores this close, in nats, differ by rounding alone.
TIE = 1e-6
NONE = -1


@dataclass(frozen=True)
class Answers:
    """A row for each item and a column for each candidate. Spare columns hold minus infinity."""

    items: Sequence[Item]
    logprobs: Floats
    tokens: Floats

    @classmethod
    def of(cls, items: Sequence[Item], scores: Sequence[Scores]) -> "Answers":
        shape = (len(items), max(len(item.candidates) for item in items))
        logprobs, tokens = np.full(shape, -np.inf), np.ones(shape)
        for row, found in enumerate(scores):
            logprobs[row, : len(found.logprobs)] = found.logprobs
            tokens[row, : len(found.tokens)] = found.tokens
        return cls(items, logprobs, tokens)

    def subset(self, rows: Sequence[int]) -> "Answers":
        return Answers([self.items[row] for row in rows], self.logprobs[rows], self.tokens[rows])

    def role(self, name: str) -> Indices:
        """Each item's candidate with this role, or `NONE`."""
        return np.array([item.roles.get(name, NONE) for item in self.items])

    def tagged(self, tag: str, value: str) -> Flags:
        return np.array([item.tags.get(tag) == value for item in self.items])

    @cached_property
    def choice(self) -> Indices:
        """The likeliest candidate, or `NONE` in a tie: a tie never turns into the first option."""
        return best(self.logprobs)

    def chose(self, role: str) -> Flags:
        chosen: Flags = (self.choice == self.role(role)) & (self.choice != NONE)
        return chosen

    def preference(self, first: str, second: str, *, per_token: bool) -> Floats:
        """1 where the candidate in role `first` is likelier, 0 where `second` is, 0.5 in a tie."""
        scores = self.logprobs / self.tokens if per_token else self.logprobs
        rows = np.arange(len(self.items))
        first_at, second_at = (np.maximum(self.role(role), 0) for role in (first, second))
        gap = scores[rows, first_at] - scores[rows, second_at]
        return np.where(np.abs(gap) <= TIE, 0.5, gap > 0)


def best(scores: Floats) -> Indices:
    ranked = np.sort(scores, axis=1)
    return np.where(ranked[:, -1] - ranked[:, -2] > TIE, scores.argmax(axis=1), NONE)
