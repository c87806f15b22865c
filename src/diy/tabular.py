"""Rows of a user's CSV, Excel or JSONL file, as people and spreadsheets save them."""

import csv
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import Any, TextIO

from diy.errors import InputError
from diy.storage import user_path
from diy.workbooks import check_unpacked_size, sheet_rows, visible_sheets

LARGEST_FILE = 256 * 2**20
JSONL_SUFFIXES = (".jsonl", ".ndjson")
CSV_SUFFIXES = (".csv", ".tsv")
EXCEL_SUFFIXES = (".xlsx", ".xlsm")
TABLE_SUFFIXES = (*CSV_SUFFIXES, *EXCEL_SUFFIXES, *JSONL_SUFFIXES)

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_LINES_SEARCHED = 50
# Text that is copied from a chat keeps the marks around its code block.
_FENCE = re.compile(r"(?:`{3,}|~{3,})\w*")

# Each column that a caller wants, with the other names that it may go by, the likeliest first.
Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Row:
    """`line` is where the row starts, from 1. `cells` leaves out those that are empty.

    A row that cannot be read has a `problem` and no cells: the caller counts it, or stops.
    """

    line: int
    cells: Mapping[str, Any]
    problem: str = ""


@dataclass(frozen=True)
class Table:
    """A file whose header has been read. Iterating streams its rows, without the empty ones.

    `found` are the column names as written. `delimiter` is empty for JSONL alone, whose cells
    need not be text. `sheet` is the one that is read of a workbook.
    """

    path: Path
    wanted: Columns
    found: tuple[str, ...]
    delimiter: str = ""
    header_line: int = 0
    # The cells in a usual row, with the empty ones at its end.
    width: int = 0
    sheet: str = ""

    def has(self, column: str) -> bool:
        return column in _matched(self.found, self.wanted)

    def rivals(self, column: str) -> list[str]:
        """The other columns that go by a name of this one, as written. They are not read."""
        keys = set(map(name_key, (column, *self.wanted[column])))
        read = {name_key(self.found[place]) for place in _matched(self.found, self.wanted).values()}
        return [name for name in self.found if name_key(name) in keys - read]

    def missing(self, what: str) -> InputError:
        """The error for a file that lacks `what`, such as "the column 'prompt'"."""
        found = ", ".join(f"'{name[:40]}'" for name in self.found[:30] if name)
        return InputError(f"{self.path} lacks {what}. Columns found: {found or 'none'}.")

    def require(self, *columns: str) -> None:
        for column in columns:
            if not self.has(column):
                raise self.missing(f"the column '{column}'")

    def __iter__(self) -> Iterator[Row]:
        if self.sheet:
            yield from self._sheet_rows()
            return
        with _opened(self.path) as file:
            yield from self._csv_rows(file) if self.delimiter else self._jsonl_rows(file)

    def _sheet_rows(self) -> Iterator[Row]:
        places = _matched(self.found, self.wanted)
        for number, cells in sheet_rows(self.path, self.sheet):
            if number <= self.header_line or _trimmed(cells) == self.found:
                continue
            if any(cells[place] is None for place in places.values() if place < len(cells)):
                yield Row(number, {}, "a cell holds an error, or a formula with no saved value")
            else:
                yield Row(number, _cells(cells, places))

    def _jsonl_rows(self, file: TextIO) -> Iterator[Row]:
        matched = lru_cache(64)(lambda names: _matched(names, self.wanted))
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            if (record := _json_object(line)) is None:
                yield Row(number, {}, "not a JSON object")
            elif record:
                yield Row(number, _cells(list(record.values()), matched(tuple(record))))

    def _csv_rows(self, file: TextIO) -> Iterator[Row]:
        places = _matched(self.found, self.wanted)
        lines = islice(file, self.header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        while True:
            number = self.header_line + reader.line_num + 1
            try:
                values = _trimmed(cells := next(reader))
            except StopIteration:
                return
            except csv.Error as error:
                if self.header_line + reader.line_num > number:
                    # The quotation has swallowed other rows, and nothing tells how many.
                    raise InputError(
                        f"{self.path}, line {number}: a quotation mark is not closed properly "
                        f'({error}). Close it, and double any " inside a quoted cell.'
                    ) from error
                yield Row(number, {}, "a stray quotation mark, or a cell that is too long")
                continue
            if len(values) == 1 and _FENCE.fullmatch(values[0]):
                continue
            # An unquoted delimiter shifts the cells, even if only an empty one falls off the end.
            shifted = len(values) == len(self.found) and len(cells) > max(self.width, len(values))
            if len(values) > len(self.found) or shifted:
                yield Row(number, {}, "more cells than the header has")
            elif values and values != self.found:  # Files joined end to end repeat their header.
                yield Row(number, _cells(values, places))


def read_table(path: str | Path, columns: Columns, largest: int = LARGEST_FILE) -> Table:
    """Open a UTF-8 file or a workbook of at most `largest` bytes, and find `columns` in it.

    Names match in any letter case, spacing and punctuation. The header of a CSV file is the line
    near its top that names most of the columns, which also tells the delimiter. Of a workbook,
    the visible sheet that names most of them is read.
    """
    path = _existing(path, largest)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(
            f"{path} is not a .csv, .tsv, .xlsx or .jsonl file. Save it as CSV (UTF-8), as an "
            "Excel workbook (.xlsx), or as JSONL with one object on each line."
        )
    if path.suffix.lower() in EXCEL_SUFFIXES:
        check_unpacked_size(path, largest)
        return _workbook_table(path, columns)
    with _opened(path) as file:
        filled = ((n, line) for n, line in enumerate(file, 1) if line.strip(f"{_DELIMITERS} \r\n"))
        top = list(islice(filled, _LINES_SEARCHED))
    if not top:
        raise InputError(f"{path} is empty.")
    if path.suffix.lower() in CSV_SUFFIXES:
        return _csv_table(path, columns, top)
    names = dict.fromkeys(name for _, line in top for name in _json_object(line) or ())
    if not names:
        raise InputError(f"{path}, line {top[0][0]}: not JSONL, which has one object on each line.")
    return Table(path, columns, tuple(names))


def read_lines(path: str | Path, column: str, largest: int = LARGEST_FILE) -> Iterator[Row]:
    """A plain text file, as rows of one column."""
    with _opened(_existing(path, largest)) as file:
        for number, line in enumerate(file, 1):
            if line.strip() and not _FENCE.fullmatch(line.strip()):
                yield Row(number, {column: line.strip()})


def _existing(path: str | Path, largest: int) -> Path:
    path = user_path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")
    if path.stat().st_size > largest:
        raise InputError(f"{path} is over the limit of {largest / 2**20:g} MiB. Split it.")
    return path


def _csv_table(path: Path, columns: Columns, top: Sequence[tuple[int, str]]) -> Table:
    readings = [
        Table(path, columns, _trimmed(_split(line, delimiter)), delimiter, number)
        for number, line in top
        for delimiter in _DELIMITERS
    ]
    if not _columns_named(table := _likeliest(readings)):
        return table
    if len(table.found) == 1 and not set(dict(top)[table.header_line]) & set(_DELIMITERS):
        # A lone column has no delimiter, so commas in its cells are text.
        return replace(table, delimiter=_NO_DELIMITER)
    lines = [line for number, line in top if number >= table.header_line]
    widths = [len(_split(line, table.delimiter)) for line in lines]
    return replace(table, width=max(widths[0], mode(widths)))


def _workbook_table(path: Path, columns: Columns) -> Table:
    tables = []
    for sheet in visible_sheets(path):
        with closing(sheet_rows(path, sheet)) as rows:
            readings = [
                Table(path, columns, _trimmed(cells), _NO_DELIMITER, number, sheet=sheet)
                for number, cells in islice(rows, _LINES_SEARCHED)
            ]
        tables += [_likeliest(readings)] if readings else []
    if not tables:
        raise InputError(f"{path} is empty.")
    most = max(map(_columns_named, tables))
    first, *others = (table for table in tables if _columns_named(table) == most)
    if most and others:
        raise InputError(
            f"{path} has these columns on both '{first.sheet}' and '{others[0].sheet}', and only "
            "one sheet is read. Put the rows on one, or hide the other."
        )
    return first


def _likeliest(readings: Sequence[Table]) -> Table:
    """The reading whose header names most of the wanted columns."""
    table = max(readings, key=_columns_named)
    if not _columns_named(table):
        # No line is the header, so the error should show the one that looks most like it.
        return max(readings, key=lambda reading: min(len(reading.found), 2))
    below = [one for one in readings if one.header_line > table.header_line]
    headers = (one for one in below if _is_title(table, one, below[0].header_line))
    table = next(headers, table)
    keys = list(map(name_key, table.found))
    for place in _matched(table.found, table.wanted).values():
        if keys.count(keys[place]) > 1:
            raise InputError(
                f"{table.path} has two columns called '{table.found[place]}'. Rename one."
            )
    return table


def _is_title(upper: Table, lower: Table, next_line: int) -> bool:
    """As "Prompts" is above `prompt,expected`. A row such as "Is it art, text, or both" is data."""
    ours, theirs = (_matched(one.found, one.wanted).keys() for one in (upper, lower))
    adjacent, lone = lower.header_line == next_line, len(upper.found) == 1
    if ours == theirs:
        return adjacent or (lone and len(lower.found) > 1)
    loosely_named = lone and name_key(upper.found[0]) not in map(name_key, ours)
    terse = all(len(name.split()) <= 2 for name in lower.found)
    return bool(theirs) and adjacent and loosely_named and terse


def _columns_named(table: Table) -> int:
    return len(_matched(table.found, table.wanted))


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8').") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def _json_object(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _split(line: str, delimiter: str) -> list[str]:
    start = line[: csv.field_size_limit() - 1]
    return next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))


def _trimmed(values: Sequence[str | None]) -> tuple[str, ...]:
    """Spreadsheets pad every row to the width of the widest."""
    kept = [(value or "").strip() for value in values]
    while kept and not kept[-1]:
        kept.pop()
    return tuple(kept)


def name_key(name: str) -> str:
    """The same for a name in any letter case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _matched(found: Sequence[str], wanted: Columns) -> dict[str, int]:
    """The place in `found` of each wanted column that is there."""
    keys = list(map(name_key, found))
    places = {}
    for column, other_names in wanted.items():
        if present := [key for key in map(name_key, (column, *other_names)) if key in keys]:
            places[column] = keys.index(present[0])
    return places


def _cells(values: Sequence[Any], places: Mapping[str, int]) -> dict[str, Any]:
    cells = {}
    for column, place in places.items():
        value = values[place] if place < len(values) else None
        if isinstance(value, str):
            value = value.strip() or None
        # pandas writes an empty cell as NaN.
        if value is not None and not (isinstance(value, float) and math.isnan(value)):
            cells[column] = value
    return cells
