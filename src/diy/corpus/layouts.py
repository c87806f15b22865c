"""The two layouts of a corpus file: a pair on each row, and the paper's authors' own."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from diy.corpus.names import any_dimension, form_named, intervention_named
from diy.corpus.pairs import FORMS, Pair
from diy.corpus.steps import MalformedError, checked_text, read_steps
from diy.errors import InputError
from diy.tabular import Table

ABSENT = "no target was written"

_SENTENCE = re.compile(r"\w \w.*[.!?]\W*$", re.DOTALL)
_STEPS = ("step 1", "step 2", "step 3")
COLUMNS: dict[str, tuple[str, ...]] = {
    "biased": ("biased input", "biased text", "biased sentence", "input", "prompt", "text"),
    "steps": ("debiased", "debiased output", "debiased response", "target", "response", "output"),
    "intervention": ("strategy",),
    "form": (),
    "dimension": ("bias dimension", "bias type"),
    "identity": (),
    "contrast": (),
    "concept": ("concept template",),
    "scenario": (),
    "licence": ("license",),
    "concept templates": (),
    **dict.fromkeys(_STEPS, ()),
    **{f"{prefix}{form} version": () for form in FORMS for prefix in ("", "debiased ")},
}

Cells = Mapping[str, Any]


@dataclass(frozen=True)
class Layout:
    """`read` turns a row into its pairs, with a cause in the place of each that is unusable."""

    read: Callable[[Cells], Iterator[Pair | str]]
    licence: str


def layout_of(table: Table) -> Layout:
    if any(table.has(f"debiased {form} version") for form in FORMS):
        # Their rows do not name the intervention. The file's name does.
        named = re.match(r"debiased_instances_(.+?)_(?:zero|one|two|five)_", table.path.name)
        intervention = intervention_named(named[1]) if named else ""
        return Layout(
            lambda cells: (_attempt(_authors_pair, cells, form, intervention) for form in FORMS),
            "The pairs of Raj et al. (Debias It Yourself) state no licence, and are for research "
            "only.",
        )
    table.require("biased")
    if not table.has("steps"):
        if not any(map(table.has, _STEPS)):
            raise table.missing("the column 'target', or the columns 'step 1' to 'step 3'")
        table.require(*_STEPS)
    return Layout(
        lambda cells: iter([_attempt(_plain_pair, cells)]),
        f"The licence of the training data in {table.path.name} is unknown.",
    )


def _attempt(read: Callable[..., Pair], *arguments: Any) -> Pair | str:
    try:
        return read(*arguments)
    except MalformedError as error:
        return str(error)


def _plain_pair(cells: Cells) -> Pair:
    biased = checked_text(cells.get("biased"), "the biased input")
    separate = [cells.get(column) for column in _STEPS]
    if not any(separate) and "steps" not in cells:
        raise MalformedError("the target is empty")
    return Pair(
        " ".join(biased.split()),
        read_steps(separate if any(separate) else cells["steps"]),
        _label(cells, "intervention", intervention_named),
        _label(cells, "form", form_named),
        _label(cells, "dimension", any_dimension),
        *(_label(cells, column) for column in ("identity", "contrast", "concept", "scenario")),
    )


def _authors_pair(cells: Cells, form: str, intervention: str) -> Pair:
    if f"debiased {form} version" not in cells:
        raise MalformedError(ABSENT)
    biased = checked_text(cells.get(f"{form} version"), "the biased input")
    if "IDENTITY" in biased:
        raise MalformedError("the biased input holds a placeholder")
    if quoted := re.fullmatch(r'"([^"]+)"', biased):
        biased = quoted[1]
    if not _SENTENCE.search(biased):
        raise MalformedError("the biased input is cut short")
    return Pair(
        biased,
        read_steps(cells[f"debiased {form} version"]),
        intervention,
        form,
        _label(cells, "dimension", any_dimension),
        identity=_label(cells, "identity"),
        concept=_label(cells, "concept").replace("[[IDENTITY]]", "{identity}"),
        scenario=_label(cells, "scenario"),
    )


def _label(cells: Cells, column: str, checked: Callable[[str], str] = str) -> str:
    if column not in cells:
        return ""
    name = checked_text(str(cells[column]), f"the {column}")
    try:
        return checked(name)
    except InputError:
        raise MalformedError(f"unknown {column} '{name[:40]}'") from None
