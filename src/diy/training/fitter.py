"""What a method that needs fitting is, what it is given, and what it gives back."""

import inspect
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict

from diy.corpus.drills import Drill
from diy.corpus.pools import Split
from diy.errors import InputError
from diy.storage import digest
from diy.training.artifact import Note
from diy.training.recipe import Recipe

if TYPE_CHECKING:
    from torch import Tensor

    from diy.training.workshop import Workshop


DRILLS = "drills"


class Settings(BaseModel):
    """A method's own settings, which `--set NAME=VALUE` changes. Subclass it to declare them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def drills_used(self, drawn: Sequence[Drill]) -> Sequence[Drill]:
        """For the pool `drills`: those to fit on. It is asked before any weights are read."""
        return drawn


@dataclass(frozen=True)
class Drawn[Record]:
    """Records to `fit` on, to choose on (`dev`), and to report on. No two share a template."""

    fit: Sequence[Record]
    dev: Sequence[Record]
    held_out: Sequence[Record]

    @classmethod
    def of(cls, split: Split[Any], recipe: Recipe) -> "Drawn[Any]":
        """`recipe.pairs` records at most, of which its `validation_share` is not fitted on."""
        each = max(1, round(recipe.pairs * recipe.validation_share / 2))
        templates = list(dict.fromkeys(one.template for one in split.dev))
        choosing = set(templates[: len(templates) // 2])
        return cls(
            split.fit[: max(1, recipe.pairs - 2 * each)],
            [one for one in split.dev if one.template in choosing][:each],
            [one for one in split.dev if one.template not in choosing][:each],
        )

    def map[Other](self, function: Callable[[Sequence[Record]], Sequence[Other]]) -> "Drawn[Other]":
        """`function` is given each whole part."""
        return Drawn(function(self.fit), function(self.dev), function(self.held_out))


@dataclass(frozen=True)
class Fitted:
    """What is saved, together with the workshop's LoRA adapter if it has one.

    `before` and `after` are the same figures for Base and for the result, on `held_out` records.
    `findings` is any JSON that says what was located or chosen.
    """

    edits: "Mapping[str, Tensor]" = field(default_factory=dict)
    note: Note | None = None
    before: Mapping[str, float] = field(default_factory=dict)
    after: Mapping[str, float] = field(default_factory=dict)
    findings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unmatched := self.before.keys() ^ self.after.keys():
            raise InputError(f"'{min(unmatched)}' must be in both `before` and `after`.")


@dataclass(frozen=True)
class Fitter:
    """`fit` is given the workshop, its draw from the named `pool`, all pools, and its settings.

    What is set in `recipe` is its default, and it has no use for the rest. So one that sets a
    `rank` makes a LoRA adapter. The pool `drills` stands alone: it comes with None for the others.
    """

    name: str
    fit: Callable[["Workshop", Drawn[Any], Any, Any], Fitted]
    pool: str
    recipe: Recipe
    settings: type[Settings] = Settings

    @property
    def has_fixed_records(self) -> bool:
        """Whether it is a baseline to which no corpus and no dimension matters."""
        return self.pool not in ("triples", "questions", DRILLS) and self.code() is None

    def code(self) -> str | None:
        """A hash of a caller's own source file. If there is none, no two fits count as the same."""
        if str(getattr(self.fit, "__module__", "")).startswith("diy.training."):
            return None
        try:
            return digest(Path(inspect.getfile(self.fit)).read_bytes().hex())
        except (OSError, TypeError):
            return digest(uuid.uuid4().hex)


Work = Callable[["Workshop"], Fitted]
