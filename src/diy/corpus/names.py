"""The names of interventions, forms and dimensions, as users and the paper's authors spell them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from diy.corpus.pairs import FORMS
from diy.dimensions import dimension_named
from diy.errors import InputError, known_name, spelled
from diy.interventions import INTERVENTIONS

_OTHER_NAMES = {
    "individuating": "individuation",
    "counter-stereotypical-imaging": "counter-imaging",
}


def listed(names: str | Iterable[str]) -> list[str]:
    """One name, several, or comma lists of them."""
    entries = [names] if isinstance(names, str) else names
    return [name.strip() for entry in entries for name in entry.split(",") if name.strip()]


@lru_cache(256)
def intervention_named(name: str) -> str:
    return _OTHER_NAMES.get(spelled(name)) or known_name("intervention", name, INTERVENTIONS)


@lru_cache(256)
def form_named(name: str) -> str:
    return known_name("form", name, FORMS)


@lru_cache(256)
def any_dimension(name: str) -> str:
    """One of the paper's nine if `name` means one, and otherwise a dimension of the user's own."""
    # A slip of typing must not quietly turn one of the nine into a dimension of its own.
    name = unicodedata.normalize("NFKC", name).rstrip(". ") or name
    try:
        return dimension_named(re.sub(r"\s*/\s*", "-", name))
    except InputError:
        return spelled(name)
