"""From a file, a folder or nothing to a `Corpus`."""

from functools import cache
from pathlib import Path

from diy.corpus import builtin
from diy.corpus.corpus import Corpus, Rejected
from diy.corpus.layouts import ABSENT, COLUMNS, layout_of
from diy.corpus.manifest import PAIRS, read_manifest
from diy.corpus.pairs import Pair
from diy.errors import InputError
from diy.storage import user_path
from diy.tabular import CSV_SUFFIXES, JSONL_SUFFIXES, Table, read_table

# Past this share, the fault is likelier the file's layout than a few of its rows.
MOST_MALFORMED = 1 / 5
_DUPLICATE = "a duplicate of an earlier pair"


def load_corpus(source: str | Path | None = None) -> Corpus:
    """The built-in corpus, a JSONL or CSV file, a folder of such files, or a generated folder.

    Rows that give no pair are in `rejected`: show the user its `notes()`. A file is refused if
    more than a fifth of its rows are malformed.
    """
    if source is None:
        return _built_in()
    if source == "":
        raise InputError("The corpus's path is empty. Name a file or a folder.")
    path = user_path(source)
    folder = path if path.is_dir() else path.parent
    manifest = read_manifest(folder) if path.is_dir() or path.name == PAIRS else None
    if manifest and manifest["summary"] is None:
        raise InputError(f"{folder} is unfinished. Repeat its `diy corpus generate` command.")
    if manifest:
        tables = [read_table(folder / PAIRS, COLUMNS)]
    else:
        tables = _tables_in(path) if path.is_dir() else [read_table(path, COLUMNS)]
    pairs: dict[Pair, None] = {}
    rejected: list[Rejected] = []
    licences = [licence for table in tables for licence in _read(table, pairs, rejected)]
    licence = manifest["licence"] if manifest else " ".join(dict.fromkeys(licences))
    name = (folder if manifest else path).resolve().name
    return Corpus(name, tuple(pairs), licence, tuple(rejected))


@cache
def _built_in() -> Corpus:
    licence = "The built-in corpus is model-written, and under the MIT licence."
    return Corpus("built-in", builtin.pairs(), licence)


def _tables_in(folder: Path) -> list[Table]:
    tables = [
        read_table(path, COLUMNS)
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in JSONL_SUFFIXES + CSV_SUFFIXES and path.name[0] not in ".~"
    ]
    # The authors keep their concept lists beside their pairs. Any other file has to be a corpus,
    # or one with a misspelt column would be lost without a word.
    if not (tables := [table for table in tables if not table.has("concept templates")]):
        raise InputError(f"{folder} holds no corpus: no .jsonl, .csv or .tsv file of pairs.")
    return tables


def _read(table: Table, pairs: dict[Pair, None], rejected: list[Rejected]) -> list[str]:
    """Add a file's pairs and rejections to the others, and return its licences."""
    layout = layout_of(table)
    licences: dict[str, None] = {}
    malformed: list[Rejected] = []
    usable = 0
    for row in table:
        for outcome in [row.problem] if row.problem else layout.read(row.cells):
            if isinstance(outcome, str):
                rejected.append(Rejected(table.path.name, row.line, outcome))
                if outcome != ABSENT:
                    malformed.append(rejected[-1])
                continue
            usable += 1
            licences[str(row.cells.get("licence", layout.licence))] = None
            if outcome in pairs:
                rejected.append(Rejected(table.path.name, row.line, _DUPLICATE))
            pairs[outcome] = None
    if len(malformed) > MOST_MALFORMED * (total := usable + len(malformed)):
        first = "; ".join(f"line {one.line}: {one.cause}" for one in malformed[:5])
        raise InputError(
            f"{table.path}: {len(malformed):,} of {total:,} rows are malformed, and the limit is "
            f"a fifth. Fix or remove them, starting with {first}."
        )
    if not usable:
        raise InputError(f"{table.path} holds no pairs. Each needs a biased input and three steps.")
    return list(licences)
