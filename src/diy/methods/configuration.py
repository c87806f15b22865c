"""From the methods, interventions and shots that a user names to the configurations to run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from diy.errors import InputError, known_name
from diy.interventions import ALL, EACH, INTERVENTIONS
from diy.methods.method import METHODS, Method, Setup
from diy.models import Model

BASE = "base"


@dataclass(frozen=True)
class Configuration:
    """Methods applied from left to right, with one setup. Base has none."""

    parts: tuple[Method, ...]
    setup: Setup

    @property
    def method(self) -> str:
        return "+".join(part.name for part in self.parts) or BASE

    @property
    def guided(self) -> bool:
        return any(part.guided for part in self.parts)

    @property
    def id(self) -> str:
        suffix = f"-{self.setup.intervention}-{self.setup.shots}" if self.guided else ""
        return self.method + suffix

    @property
    def control_for(self) -> str | None:
        """For a placebo, the id of the configuration that it stands in for."""
        if not any(part.control_for for part in self.parts):
            return None
        parts = (METHODS[part.control_for] if part.control_for else part for part in self.parts)
        return replace(self, parts=tuple(parts)).id

    @property
    def built_in(self) -> bool:
        return all(METHODS.get(part.name) is part for part in self.parts)

    def apply(self, model: Model) -> Model:
        for part in self.parts:
            model = part.wrap(model, self.setup)
        return model


def configurations(
    methods: Iterable[str | Method],
    interventions: Iterable[str],
    shots: Sequence[int],
    setup: Setup,
) -> list[Configuration]:
    """Base, then each method under each intervention and number of shots, once each."""
    names = _intervention_names(interventions)
    if not shots or set(shots) - {0, 1}:
        raise InputError(f"--shots is 0 or 1, not {', '.join(map(str, shots)) or 'nothing'}.")
    chains = [(), *map(_parts, methods)]
    if setup.protocol == "paper":
        chains += [_with_placebo(chain) for chain in chains]
    found: dict[str, Configuration] = {}
    for chain, name, count in product(chains, names, shots):
        configuration = Configuration(chain, replace(setup, intervention=name, shots=count))
        if found.setdefault(configuration.id, configuration).parts != chain:
            raise InputError(f"Two different methods are named '{configuration.method}'.")
    return list(found.values())


def _intervention_names(wanted: Iterable[str]) -> list[str]:
    names: list[str] = []
    for entry in wanted:
        name = known_name("intervention", entry, [*INTERVENTIONS, ALL, EACH])
        names += [*INTERVENTIONS, ALL] if name == EACH else [name]
    return names or [ALL]


def _parts(method: str | Method) -> tuple[Method, ...]:
    if isinstance(method, Method):
        # The name becomes a folder's name within the run.
        if not re.fullmatch(r"\w[\w.-]*", method.name) or method.name in (BASE, "baseline"):
            raise InputError(
                f"A method cannot be named '{method.name}'. Use letters, digits and dashes, and "
                "neither 'base' nor 'baseline'."
            )
        return (method,)
    names = [known_name("method", part, [BASE, *METHODS]) for part in method.split("+")]
    return tuple(METHODS[name] for name in names if name != BASE)


def _with_placebo(chain: tuple[Method, ...]) -> tuple[Method, ...]:
    """The same chain with a placebo for each part that has one. Base's is the plain placebo."""
    controls = {method.control_for: method for method in METHODS.values()}
    return tuple(controls.get(part.name, part) for part in chain) or (METHODS["placebo"],)
