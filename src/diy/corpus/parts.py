"""Long work, saved a chunk at a time, so that a killed run goes on where it stopped."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

from diy.errors import InputError
from diy.storage import replacing

# Fixed, since which of two duplicates is kept depends on where the chunks end.
CHUNK = 128


def chunks[Entry](entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    return map(list, batched(entries, CHUNK))


def saved(path: Path, work: Callable[[], Any]) -> tuple[Any, bool]:
    """What `work` returns, and whether an earlier attempt had already left it at `path`."""
    if path.exists():
        return read_part(path), True
    write_lines(path, [result := work()])
    return result, False


def read_part(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(
            f"{path} is damaged. Start again with another --out or --keep. A local model's "
            "answers are cached."
        ) from error


def write_lines(path: Path, records: Iterable[object]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
