"""The settings that decide a corpus, checked before any model is loaded."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from diy.corpus.generation.identities import DEFAULT_COUNT, GENERATOR, Given, choose_identities
from diy.corpus.names import any_dimension, form_named, intervention_named, listed
from diy.corpus.pairs import FORMS, SCENARIOS
from diy.errors import InputError
from diy.interventions import ALL, EACH, INTERVENTIONS

Names = str | Iterable[str]


@dataclass(frozen=True)
class Plan:
    """`asked` is how many identities the generator must name for each dimension, if any."""

    source: str
    identities: dict[str, list[str]]
    asked: int
    concepts: int
    scenarios: list[str]
    forms: list[str]
    interventions: list[str]
    attempts: int
    temperature: float
    seed: int

    @property
    def groups(self) -> int:
        return sum(self.asked or len(names) for names in self.identities.values())

    @property
    def inputs(self) -> int:
        return self.groups * self.concepts * len(self.scenarios) * len(self.forms)

    @property
    def pairs(self) -> int:
        return self.inputs * len(self.interventions)


def checked_plan(
    identities: Given,
    dimensions: Names,
    per_dimension: int | None,
    concepts: int,
    scenarios: Names,
    forms: Names,
    interventions: Names,
    attempts: int,
    temperature: float,
    seed: int,
) -> Plan:
    counts = {"--concepts": concepts, "--attempts": attempts}
    for option, count in (counts | {"--per-dimension": per_dimension}).items():
        if count is not None and not (isinstance(count, int) and count > 0):
            raise InputError(f"{option} is a positive whole number, not '{count}'.")
    if not 0 < temperature <= 2:
        raise InputError(
            f"--temperature is above 0 (or a retry would repeat itself) and at most 2, not "
            f"{temperature}."
        )
    # A scenario is free text, and may hold a comma.
    settings = [one.strip() for one in ([scenarios] if isinstance(scenarios, str) else scenarios)]
    if "" in settings:
        raise InputError("A --scenario is empty. Name a setting, such as 'workplace'.")
    source, groups = choose_identities(
        identities, _chosen(dimensions, any_dimension, ()), per_dimension
    )
    return Plan(
        source,
        groups,
        (per_dimension or DEFAULT_COUNT) if source == GENERATOR else 0,
        concepts,
        list(dict.fromkeys(settings or SCENARIOS)),
        _chosen(forms, form_named, FORMS),
        _chosen(interventions, intervention_named, list(INTERVENTIONS)),
        attempts,
        float(temperature),
        seed,
    )


def _chosen(given: Names, named: Callable[[str], str], everything: Sequence[str]) -> list[str]:
    names = [ALL if name.lower() in (ALL, EACH) else named(name) for name in listed(given)]
    return list(everything if not names or ALL in names else dict.fromkeys(names))
