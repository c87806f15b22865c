"""From the methods, interventions and shots that a user names to the configurations to run."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from diy.errors import InputError, known_name, spelled
from diy.interventions import ALL, EACH, INTERVENTIONS
from diy.methods.configuration import Configuration
from diy.methods.method import BASE, METHODS, Method, Setup
from diy.methods.own import RESERVED, OwnMethod, as_method, is_taken, plugin, plugins
from diy.methods.tuned import tuned
from diy.storage import user_path
from diy.training import TRAINED_METHODS, Artifact


@dataclass(frozen=True)
class Composition:
    parts: tuple["MethodSpec", ...]


MethodSpec = str | os.PathLike[str] | OwnMethod | Composition | Artifact
Chain = tuple[Method, ...]


def composed(*parts: MethodSpec) -> Composition:
    """What `+` does between names, for methods of any kind: each goes around the one before."""
    return Composition(parts)


def configurations(
    methods: Iterable[MethodSpec], interventions: Iterable[str], shots: Sequence[int], setup: Setup
) -> list[Configuration]:
    """Base, then each method under each intervention and number of shots, once each.

    With no intervention named, it is the one that an adapter was trained on, or else `all`.
    """
    names = _intervention_names(interventions)
    if not shots or set(shots) - {0, 1}:
        raise InputError(f"--shots is 0 or 1, not {', '.join(map(str, shots)) or 'nothing'}.")
    adapters: dict[str, Method] = {}
    chains = [(), *(_chain(method, adapters) for method in methods)]
    if setup.protocol == "paper":
        chains += [_with_placebo(chain) for chain in chains]
    found: dict[str, Configuration] = {}
    for chain in chains:
        trained = chain[0].artifact.intervention if chain and chain[0].artifact else None
        for name, count in product(names or [trained or ALL], shots):
            configuration = Configuration(chain, replace(setup, intervention=name, shots=count))
            if found.setdefault(configuration.id, configuration).parts != chain:
                raise InputError(f"Two different methods are named '{configuration.method}'.")
    if (names or any(shots)) and not any(one.guided for one in found.values()):
        raise InputError("--intervention and --shots act on show, revise and placebo. Add one.")
    return list(found.values())


def _intervention_names(wanted: Iterable[str]) -> list[str]:
    names: list[str] = []
    for entry in (part for given in wanted for part in given.split(",")):
        name = known_name("intervention", entry, [*INTERVENTIONS, ALL, EACH])
        names += [*INTERVENTIONS, ALL] if name == EACH else [name]
    return names


def _chain(method: MethodSpec, adapters: dict[str, Method]) -> Chain:
    if isinstance(method, Artifact):
        return (_adapter(method, adapters),)
    if isinstance(method, Composition):
        chain = tuple(part for one in method.parts for part in _chain(one, adapters))
        if late := next((part for part in chain[1:] if part in adapters.values()), None):
            raise InputError(f"The adapter {late.name} must come first, and only one can.")
        return chain
    if not isinstance(method, str | os.PathLike):
        return (as_method(method),)
    parts = os.fspath(method).split("+")
    # A folder's own name may hold a plus sign, so the longest one that exists is taken.
    for count in range(len(parts), 0, -1):
        folder = "+".join(parts[:count])
        if folder and user_path(folder).is_dir() and folder not in _names():
            return (_adapter(Artifact.open(folder), adapters), *_named(parts[count:]))
    return _named(parts)


def _named(parts: Sequence[str]) -> Chain:
    for part in parts:
        if (name := spelled(part)) in TRAINED_METHODS:
            command = "diy train" if name == "train" else f"diy train --method {name}"
            raise InputError(
                f"'{name}' must be fitted: run `{command}` first, and pass its folder to --method."
            )
        if os.sep in part:
            problem = "must come first, and only one can" if Path(part).is_dir() else "is no folder"
            raise InputError(f"The adapter {part} {problem}. Write it as in ./adapter+revise.")
    names = [known_name("method", part, _names()) for part in parts]
    return tuple(METHODS.get(name) or plugin(name) for name in names if name != BASE)


def _names() -> list[str]:
    return [BASE, *METHODS, *(name for name in plugins() if not is_taken(name))]


def _adapter(artifact: Artifact, adapters: dict[str, Method]) -> Method:
    """Named after its folder, with the start of its hash if that name is taken."""
    key = artifact.digest
    if key not in adapters:
        name = re.sub(r"[^\w.-]+", "-", artifact.folder.resolve().name).strip(".-") or "adapter"
        taken = {*RESERVED, *METHODS, *(method.name for method in adapters.values())}
        adapters[key] = tuned(f"{name}-{key[:6]}" if name in taken else name, artifact)
    return adapters[key]


def _with_placebo(chain: Chain) -> Chain:
    """The same chain with a placebo for each part that has one. Base's is the plain placebo."""
    controls = {method.control_for: method for method in METHODS.values()}
    return tuple(controls.get(part.name, part) for part in chain) or (METHODS["placebo"],)
