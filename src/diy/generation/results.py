"""The file of answers to a file of prompts."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from diy.corpus.parts import write_lines
from diy.errors import InputError
from diy.storage import replacing
from diy.tabular import CSV_SUFFIXES, JSONL_SUFFIXES

_FORMULA = re.compile(r"\s*(?![+-]\d+(?:\.\d+)?\Z)[=+@-]")


def check_results_path(path: Path) -> None:
    if path.suffix.lower() not in JSONL_SUFFIXES + CSV_SUFFIXES:
        raise InputError(f"--out is a .jsonl, .csv or .tsv file, not {path}.")
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another --out.")


def write_results(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    if path.suffix.lower() in JSONL_SUFFIXES:
        write_lines(path, rows)
        return
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
    # Without the byte order mark, Excel reads the file in a local code page.
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(rows[0])
        writer.writerows([spreadsheet_cell(value) for value in row.values()] for row in rows)


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula, unless it is just a number."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
