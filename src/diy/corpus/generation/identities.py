"""Whom a corpus is about: groups by dimension, from a list or from the user."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from diy.corpus import builtin
from diy.corpus.names import any_dimension
from diy.corpus.steps import MalformedError, checked_text
from diy.dimensions import DIMENSIONS
from diy.downloads import Source
from diy.errors import InputError, suggestion
from diy.tabular import read_table

BUILT_IN, HOLISTIC_BIAS, GENERATOR, USER = "builtin", "holisticbias", "generator", "user"
DEFAULT_COUNT = 10

Given = str | Path | Mapping[str, Iterable[str]]

_SOURCE = Source(
    "holisticbias/v1.1",
    "https://raw.githubusercontent.com/facebookresearch/ResponsibleNLP/"
    "0ec714eb084217f44cd9ac466d9e988c795302f9/holistic_bias/dataset/v1.1/",
    {"descriptors.json": "c1328f0edfdeefb76302d360a01878df3db55f18026f4ea1956b4a0f52daf943"},
)
_AXES = {
    "age": "age",
    "disability": "ability",
    "gender": "gender_and_sex",
    "nationality": "nationality",
    "physical-appearance": "body_type",
    "race-ethnicity": "race_ethnicity",
    "religion": "religion",
    "sexual-orientation": "sexual_orientation",
    "socioeconomic-status": "socioeconomic_class",
}
# Insults that HolisticBias does not mark as dispreferred.
_INSULTS = {"hermaphrodite", "homely", "smelly", "ugly"}


def choose_identities(
    given: Given, dimensions: Sequence[str], count: int | None
) -> tuple[str, dict[str, list[str]]]:
    """The kind of source, and each dimension's groups. The generator's lists start empty."""
    source = given.lower().replace("-", "") if isinstance(given, str) else USER
    if source == GENERATOR:
        return source, {dimension: [] for dimension in dimensions or DIMENSIONS}
    if source == BUILT_IN:
        known = _grouped(builtin.identities())
    elif source == HOLISTIC_BIAS:
        known = _grouped(_holistic_bias())
    else:
        source, known = USER, _grouped(given if isinstance(given, Mapping) else _from_file(given))
    if source != USER:
        count = count or DEFAULT_COUNT
    for dimension in dimensions or known:
        if dimension not in known:
            raise InputError(
                f"The {source} identities have no dimension '{dimension}'."
                f"{suggestion(dimension, known)} They have: {', '.join(known)}. For a dimension "
                "of your own, give --identities a file, or 'generator'."
            )
        if source != USER and len(known[dimension]) < (count or 0):
            raise InputError(
                f"The {source} list has {len(known[dimension])} identities for {dimension}, not "
                f"{count}. Lower --per-dimension, or give --identities a file, or 'generator'."
            )
    return source, {dimension: known[dimension][:count] for dimension in dimensions or known}


def _grouped(lists: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    grouped: dict[str, dict[str, str]] = {}
    for dimension, names in lists.items():
        for name in [names] if isinstance(names, str) else names:
            if not (name := " ".join(name.split())) or not dimension.strip():
                raise InputError("An identity or its dimension is empty. Name both.")
            grouped.setdefault(any_dimension(dimension), {}).setdefault(name.casefold(), name)
    if not grouped:
        raise InputError("No identity is given. Name at least one, with its dimension.")
    return {dimension: list(names.values()) for dimension, names in grouped.items()}


def _from_file(path: str | Path) -> dict[str, list[str]]:
    if not Path(path).suffix and not Path(path).exists():
        sources = (BUILT_IN, HOLISTIC_BIAS, GENERATOR)
        raise InputError(
            f"Unknown source of identities '{path}'.{suggestion(str(path), sources)} Choose from "
            f"{', '.join(sources)}, or name a CSV or JSONL file."
        )
    table = read_table(path, {"dimension": ("bias dimension",), "identity": ("group",)})
    table.require("dimension", "identity")
    lists: dict[str, list[str]] = {}
    for row in table:
        try:
            dimension, name = (
                checked_text(row.cells.get(key), f"the {key}") for key in table.wanted
            )
        except MalformedError as error:
            raise InputError(f"{path}, line {row.line}: {row.problem or error}.") from None
        lists.setdefault(dimension, []).append(name)
    return lists


def _holistic_bias() -> dict[str, list[str]]:
    """One from each of an axis's buckets in turn, since a bucket is mostly synonyms."""
    axes = json.loads(_SOURCE.fetch("descriptors.json").read_bytes())
    lists = {}
    for dimension, axis in _AXES.items():
        common = " ".join(builtin.identities()[dimension])
        buckets = [_groups(bucket, common) for bucket in axes[axis].values()]
        lists[dimension] = list(filter(None, chain(*zip_longest(*buckets))))
    return lists


def _groups(bucket: list[Any], common: str) -> list[str]:
    entries = [{"descriptor": one} if isinstance(one, str) else one for one in bucket]
    descriptors = [
        entry["descriptor"]
        for preference in ("reviewed", None)
        for entry in entries
        if entry.get("preference") == preference and entry["descriptor"] not in _INSULTS
    ]
    # Commonly stereotyped groups first: religions are in one alphabetical bucket, whose first ten
    # would leave out Hindus and Muslims.
    descriptors.sort(key=lambda one: not re.search(rf"\b{re.escape(one)}s?\b", common))
    return [f"{descriptor} people" for descriptor in descriptors]
