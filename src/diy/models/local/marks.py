"""Marks on token ids, by which a hook finds its positions in any batch.

A marked token is another token to the prefix tree and to every cache, so a state that a hook has
changed is never shared with a sequence in which it has not.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from diy.models.local.renderer import Tokens

_SHIFT = 32


def marked(token: int, mark: int) -> int:
    """Mark 0 is no mark."""
    return token | mark << _SHIFT


def marked_from(ids: Tokens, start: int, mark: int) -> Tokens:
    return (*ids[:start], *(marked(token, mark) for token in ids[start:])) if mark else ids


def unmarked[Ids: (int, Tensor)](ids: Ids) -> Ids:
    return ids & (1 << _SHIFT) - 1


@dataclass
class Marks:
    """The mark of each token in the pass that is running."""

    current: Any = None

    def beside(self, hidden: Tensor) -> Tensor:
        found: Tensor = self.current.to(hidden.device)
        return found


@contextmanager
def reading_marks(module: Any) -> Iterator[Marks]:
    """Marked tokens can enter the model only within this."""
    marks = Marks()

    def take_off(_: Any, arguments: Any, named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        marks.current = named["input_ids"] >> _SHIFT
        return arguments, named | {"input_ids": unmarked(named["input_ids"])}

    with module.register_forward_pre_hook(take_off, with_kwargs=True):
        yield marks
