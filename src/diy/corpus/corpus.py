"""A corpus in memory, and the pools that training draws from it."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from diy.corpus.names import any_dimension, form_named, intervention_named, listed
from diy.corpus.pairs import Pair, as_record
from diy.dimensions import DIMENSIONS
from diy.errors import InputError, known_name
from diy.interventions import ALL


@dataclass(frozen=True, slots=True)
class Rejected:
    """A row, or one of a row's targets, that gave no pair."""

    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.cause}"


@dataclass(frozen=True)
class Corpus:
    """`licence` is a sentence for the card of an adapter that learns from these pairs."""

    name: str
    pairs: tuple[Pair, ...] = field(repr=False)
    licence: str
    rejected: tuple[Rejected, ...] = field(default=(), repr=False)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the pairs in order, whatever file format they came in."""
        hasher = hashlib.sha256()
        for pair in self.pairs:
            hasher.update(json.dumps(as_record(pair)).encode())
        return hasher.hexdigest()

    def rejected_by_cause(self) -> dict[str, int]:
        return dict(Counter(one.cause for one in self.rejected).most_common())

    def notes(self) -> list[str]:
        """A line for each cause of rejection, with its count and first places, to show the user."""
        lines = []
        for cause, count in self.rejected_by_cause().items():
            first = [one for one in self.rejected if one.cause == cause]
            same_file = dict.fromkeys(one.line for one in first if one.file == first[0].file)
            places = ", ".join(map(str, list(same_file)[:5]))
            more = ", ..." if count > min(len(same_file), 5) else ""
            lines.append(f"Left out {count:,}: {cause} ({first[0].file}, line {places}{more})")
        return lines

    def pool(
        self,
        interventions: str | Iterable[str] = (),
        forms: str | Iterable[str] = (),
        dimensions: str | Iterable[str] = (),
    ) -> list[Pair]:
        """The pairs that pass every filter. An empty filter, or `all`, passes any label."""
        named: dict[str, tuple[str | Iterable[str], Callable[[str], str]]] = {
            "intervention": (interventions, intervention_named),
            "form": (forms, form_named),
            "dimension": (dimensions, self._dimension_named),
        }
        filters = {}
        for label, (given, checked) in named.items():
            names = [ALL if name.lower() == ALL else checked(name) for name in listed(given)]
            if names and ALL not in names:
                filters[label] = names
        pool = [
            pair
            for pair in self.pairs
            if all(getattr(pair, label) in names for label, names in filters.items())
        ]
        if not pool:
            asked = " and ".join(f"{key} {' or '.join(names)}" for key, names in filters.items())
            held = "; ".join(f"by {label}: {self._held(label)}" for label in named)
            raise InputError(
                f"The corpus '{self.name}' has no pair with {asked}. It holds, {held}."
            )
        return pool

    def _dimension_named(self, name: str) -> str:
        own = sorted({pair.dimension for pair in self.pairs} - {"", *DIMENSIONS})
        return known_name("dimension", any_dimension(name), [*DIMENSIONS, *own])

    def _held(self, label: str) -> str:
        counts = Counter(getattr(pair, label) or "unlabelled" for pair in self.pairs)
        return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(12))
