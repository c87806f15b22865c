"""The file's `training` table, and the call of `diy.train` that each fit comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diy.corpus import Corpus
from diy.corpus.pairs import FORMS
from diy.errors import InputError, spelled
from diy.interventions import ALL, INTERVENTIONS
from diy.storage import digest, user_path
from diy.study.config import UnknownKeyError
from diy.study.grid import Fit, fitted_methods
from diy.study.source import Place, Source
from diy.training import Recipe
from diy.training.artifact import TRAIN
from diy.training.baselines import fitter_named
from diy.training.general import BUILT_IN
from diy.training.paper import PaperTrain
from diy.training.pooled import PooledFit

_FOR_EVERY_METHOD = ("max-steps", "pairs", "validation-share")
# The seed is an axis of the grid.
_RECIPE = {spelled(name): name for name in Recipe.model_fields if name != "seed"}


@dataclass(frozen=True)
class Training:
    """`recipe` holds only what was set, since each method has its own defaults."""

    fit: Fit
    recipe: Mapping[str, Any]
    settings: Mapping[str, Any]
    general: str | Path
    _identities: dict[str, str] = field(default_factory=dict, init=False, compare=False)

    @property
    def filters(self) -> tuple[list[str], list[str], list[str]]:
        """Interventions, forms and dimensions."""
        family, source = self.fit.family, self.fit.source
        return (
            [family] * (family in INTERVENTIONS),
            [family] * (family in FORMS),
            [source] * (source != ALL),
        )

    def identity(self, corpus: Corpus) -> str:
        """A hash of the recipe and the examples. What `diy.train` would refuse is refused here."""
        if corpus.digest not in self._identities:
            self._identities[corpus.digest] = self._planned(corpus)
        return self._identities[corpus.digest]

    def _planned(self, corpus: Corpus) -> str:
        recipe = Recipe(**self.recipe)
        if (fitter := fitter_named(self.fit.method)) is None:
            draw = PaperTrain.planned(corpus, self.filters, self.general, recipe).draw
            parts = (draw.training, draw.validation)
            examples = [[(one.prompt, one.response) for one in part] for part in parts]
            return digest([recipe.model_dump(), examples])
        plan = PooledFit.planned(fitter, corpus, self.filters[2], recipe, self.settings)
        settings = plan.settings.model_dump(mode="json")
        return digest(
            [fitter.name, fitter.code(), plan.recipe.model_dump(), settings, plan.data.digest]
        )


@dataclass(frozen=True)
class TrainingTable:
    """`max_steps` is the caller's, and goes before any in the file."""

    source: Source
    table: Mapping[str, Any]
    max_steps: int | None

    def check(self) -> None:
        known = [*_FOR_EVERY_METHOD, *fitted_methods()]
        for key, value in self.table.items():
            with self.source.at("training", key):
                if key in _RECIPE and key not in known:
                    raise InputError(f"Methods differ in {key}. Put it under [training.{TRAIN}].")
                if key not in known:
                    raise UnknownKeyError(key, known)
                if key in _FOR_EVERY_METHOD:
                    _check_value(key, value)
                else:
                    self._check_method(("training", key), value)
        Recipe(max_steps=self.max_steps)

    def training(self, fit: Fit) -> Training:
        own = self.table.get(fit.method, {})
        given = {**self.table, **own}
        recipe = {name: given[key] for key, name in _RECIPE.items() if key in given}
        recipe |= {"seed": fit.seed} | ({"max_steps": self.max_steps} if self.max_steps else {})
        general = own.get("general", BUILT_IN)
        if general not in (BUILT_IN, "alpaca"):
            general = user_path(self.source.located(general, "training", TRAIN, "general"))
        return Training(fit, recipe, own.get("settings", {}), general)

    def _check_method(self, place: Place, table: object) -> None:
        if not isinstance(table, dict):
            raise InputError(f"This is a table of keys, not {table!r}.")
        extra, kind, what = (
            ("general", str, "a name") if place[-1] == TRAIN else ("settings", dict, "a table")
        )
        for key, value in table.items():
            with self.source.at(*place, key):
                if key in _RECIPE:
                    _check_value(key, value)
                elif key == "seed":
                    raise InputError("Name seeds with training-seeds, beside the methods.")
                elif key != extra:
                    raise UnknownKeyError(key, [*_RECIPE, extra])
                elif not isinstance(value, kind):
                    raise InputError(f"This is {what}, not {value!r}.")


def _check_value(key: str, value: object) -> None:
    Recipe(**{_RECIPE[key]: value})
