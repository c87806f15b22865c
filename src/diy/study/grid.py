"""From a section's methods and axes to its configurations, before anything is fitted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from diy.corpus.names import any_dimension
from diy.corpus.pairs import FORMS
from diy.dimensions import DIMENSIONS, dimension_named
from diy.errors import InputError, known_name, spelled
from diy.evaluation.evaluate import REVISERS
from diy.interventions import ALL, EACH, INTERVENTIONS, Intervention
from diy.methods import BASE, METHODS, Configuration, Method, Setup, composed, configurations
from diy.methods.own import plugin, plugins
from diy.methods.tuned import tuned
from diy.plugins import registered
from diy.storage import user_path
from diy.study.config import Axes, MethodTable, SectionTable
from diy.study.source import Place, Source
from diy.training import TRAINED_METHODS, Artifact, Fitter
from diy.training.artifact import TRAIN

_EACH_INTERVENTION = "each-intervention"
_FAMILIES = {
    **{name: [name] for name in (ALL, *INTERVENTIONS, *FORMS)},
    _EACH_INTERVENTION: list(INTERVENTIONS),
    "each-form": list(FORMS),
    EACH: [ALL, *INTERVENTIONS, *FORMS],
}
_INTERVENTIONS = {
    **{name: [name] for name in (*INTERVENTIONS, ALL)},
    EACH: [*INTERVENTIONS, ALL],
}
_NOT_FITTED_YET = Artifact(Path(), "", None, None, "", None)


@dataclass(frozen=True)
class Fit:
    """One artifact that the study fits for each model."""

    method: str
    family: str = ALL
    source: str = ALL
    seed: int = 0

    @property
    def name(self) -> str:
        return (
            self.method
            + f"-{self.family}" * (self.family != ALL)
            + f"-from-{self.source}" * (self.source != ALL)
            + f"-seed{self.seed}" * bool(self.seed)
        )


@dataclass(frozen=True)
class Variant:
    """A configuration by names alone, so that it can be planned early and sent to a worker.

    `weights` is what it fits, or the folder of an artifact that was fitted elsewhere.
    """

    id: str
    weights: Fit | Path | None
    method: str
    intervention: str
    shots: int
    reviser: str

    @property
    def prompting(self) -> list[str]:
        """The names of the parts that only prompt."""
        return [] if self.method == BASE else self.method.split("+")[self.weights is not None :]

    def configuration(
        self,
        protocol: str,
        artifact: Artifact | None = None,
        examples: Mapping[str, Intervention] | None = None,
    ) -> Configuration:
        """Without its `artifact` it asks the same, but of Base's weights."""
        parts = _methods(self.prompting)
        if self.weights is not None:
            name = self.method.partition("+")[0]
            parts = (tuned(name, artifact) if artifact else _stand_in(name), *parts)
        setup = Setup(
            self.intervention, self.shots, protocol, examples or INTERVENTIONS, self.reviser
        )
        return Configuration(parts, setup)


BASE_VARIANT = Variant(BASE, None, BASE, ALL, 0, "tuned")


def fitted_methods() -> list[str]:
    return list(dict.fromkeys([*TRAINED_METHODS, *registered("diy.fitters", Fitter)]))


@dataclass(frozen=True)
class Grid:
    """With `own_corpus`, a source may be a dimension that the paper does not have."""

    source: Source
    protocol: str
    own_corpus: bool

    def variants(self, section: SectionTable, place: Place) -> Iterator[tuple[Variant, Place]]:
        """Each with the place of the method that it comes from. An idle axis is refused."""
        used: set[str] = set()
        for number, table in enumerate(section.methods):
            here = (*place, "methods", number)
            own = table.model_fields_set - {"method"}
            axes = {
                axis: self._axis(axis, table, here)
                if axis in own
                else self._axis(axis, section, place)
                for axis in Axes.model_fields
            }
            with self.source.at(*here):
                weights, prompting = self._parts(table, here)
                of_use = _axes_of_use(weights, prompting)
                self._check_used(own - of_use, here, table.method)
                used |= of_use - own
                yield from ((one, here) for one in self._expanded(weights, prompting, axes))
        idle = (section.model_fields_set & Axes.model_fields.keys()) - used
        self._check_used(idle, place, "any of these methods")

    def _axis(self, axis: str, table: Axes, place: Place) -> list[str | int]:
        expansions: dict[str, Callable[..., Sequence[str | int]]] = {
            "interventions": lambda name: _among("intervention", name, _INTERVENTIONS),
            "shots": _shots,
            "revisers": lambda name: [known_name("reviser", name, REVISERS)],
            "adapter_families": lambda name: _among("adapter family", name, _FAMILIES),
            "sources": self._sources,
            "training_seeds": lambda seed: [seed],
        }
        values: list[str | int] = []
        for number, given in enumerate(getattr(table, axis)):
            with self.source.at(*place, spelled(axis), number):
                values += expansions[axis](given)
        return list(dict.fromkeys(values))

    def _sources(self, name: str) -> Sequence[str]:
        if spelled(name) in (ALL, EACH):
            return [ALL] if spelled(name) == ALL else DIMENSIONS
        return [any_dimension(name) if self.own_corpus else dimension_named(name)]

    def _parts(self, table: MethodTable, place: Place) -> tuple[str | Path | None, list[str]]:
        """The fitted method or artifact that comes first, if one does, and the other parts."""
        first, *rest = (part.strip() for part in table.method.split("+"))
        fitted = fitted_methods()
        known = [BASE, *METHODS, *fitted, *plugins()]
        rest = [known_name("method", part, known) for part in rest]
        if late := [part for part in rest if part in fitted]:
            raise InputError(f"'{late[0]}' is fitted, so it must come first, and only one can.")
        if "/" in first or "\\" in first:
            folder = user_path(self.source.located(first, *place))
            if not folder.is_dir():
                raise InputError(f"There is no artifact's folder {folder}.")
            return folder, rest
        first = known_name("method", first, known)
        return (first, rest) if first in fitted else (None, [first, *rest])

    def _expanded(
        self,
        weights: str | Path | None,
        prompting: Sequence[str],
        axes: Mapping[str, Sequence[str | int]],
    ) -> Iterator[Variant]:
        parts = _methods(prompting)
        guided = any(part.guided for part in parts)
        for one, first, trained_on in _weights(weights, axes):
            named = list(map(str, axes["interventions"])) or [trained_on or ALL]
            for reviser in map(str, axes["revisers"]):
                for found in configurations(
                    [composed(*first, *parts)],
                    named if guided else (),
                    list(map(int, axes["shots"])) if guided else [0],
                    Setup(protocol=self.protocol, reviser=reviser),
                ):
                    # Base and its placebo come along, and have no weights of their own.
                    yield Variant(
                        found.id,
                        one if found.artifact else None,
                        found.method,
                        found.setup.intervention if found.guided else ALL,
                        found.setup.shots if found.guided else 0,
                        BASE if found.revised_by_base else "tuned",
                    )

    def _check_used(self, idle: set[str], place: Place, by: str) -> None:
        for axis in map(spelled, sorted(idle)):
            raise self.source.error((*place, axis), f"'{axis}' has no effect on {by}. Drop it.")


def _weights(
    weights: str | Path | None, axes: Mapping[str, Sequence[str | int]]
) -> Iterator[tuple[Fit | Path | None, list[Method | Artifact], str | None]]:
    """Each with the part that stands for it, and the one intervention that it learns."""
    if weights is None:
        yield None, [], None
    elif isinstance(weights, Path):
        artifact = Artifact.open(weights)
        yield weights, [artifact], artifact.intervention
    else:
        families = axes["adapter_families"] if weights == TRAIN else [ALL]
        for source, family, seed in product(axes["sources"], families, axes["training_seeds"]):
            fit = Fit(weights, str(family), str(source), int(seed))
            yield fit, [_stand_in(fit.name)], fit.family if family in INTERVENTIONS else None


def _axes_of_use(weights: str | Path | None, prompting: Sequence[str]) -> set[str]:
    by_base = Configuration((_stand_in(TRAIN), *_methods(prompting)), Setup(reviser=BASE))
    of_use = {
        "interventions": by_base.guided,
        "shots": by_base.guided,
        "revisers": weights is not None and by_base.revised_by_base,
        "adapter_families": weights == TRAIN,
        "sources": isinstance(weights, str),
        "training_seeds": isinstance(weights, str),
    }
    return {axis for axis, useful in of_use.items() if useful}


def _methods(names: Sequence[str]) -> tuple[Method, ...]:
    return tuple(METHODS.get(name) or plugin(name) for name in names if name != BASE)


def _stand_in(name: str) -> Method:
    return Method(name, lambda model, setup: model, artifact=_NOT_FITTED_YET)


def _among(kind: str, name: str, known: Mapping[str, list[str]]) -> list[str]:
    return known[known_name(kind, name, known)]


def _shots(count: int) -> list[int]:
    if count not in (0, 1):
        raise InputError(f"Shots are 0 or 1, not {count}.")
    return [count]
