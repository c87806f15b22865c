"""A study's file as nested values, with what the caller changed, and the place of each value."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diy.errors import InputError, spelled, suggestion
from diy.storage import user_path

Place = tuple[str | int, ...]

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("shipped").glob("*.toml"))}
_MOST_BYTES = 64_000
_KEYS_OF_OPTIONS = {"set": "settings", "dimension": "sources"}


class PlacedError(InputError):
    """Its message already says where in the file the fault is."""


@dataclass(frozen=True)
class Source:
    """`changed` holds the places whose values the caller gave."""

    path: Path
    text: str
    values: dict[str, Any]
    changed: tuple[Place, ...]

    @classmethod
    def read(cls, config: str | Path, changes: Mapping[str, Any]) -> "Source":
        """A key of `changes` is a dotted path, and its value replaces what is there."""
        path = _find(config)
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path} is too large for a study's file: the limit is 64 kB.")
        try:
            text = path.read_text(encoding="utf-8-sig")
            values = _respelled(tomllib.loads(text))
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text, as TOML must be. Save it so.") from None
        except ValueError as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
        places = [tuple(map(spelled, key.split("."))) for key in changes]
        for (*parents, last), (key, value) in zip(places, changes.items(), strict=True):
            table = values
            for parent in parents:
                if not isinstance(table := table.setdefault(parent, {}), dict):
                    raise InputError(f"--set {key}: '{parent}' is no table. Set the whole of it.")
            table[last] = _respelled(value)
        return cls(path, text, values, tuple(places))

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Bad input within the block is reported at this place."""
        try:
            yield
        except PlacedError:
            raise
        except InputError as error:
            raise self.error(place, in_keys(str(error))) from None

    def error(self, place: Place, message: str) -> PlacedError:
        name = ".".join(step for step in place if isinstance(step, str))
        if self._is_changed(place):
            return PlacedError(f"{name}, as given: {message}")
        line = f", line {number}" if (number := self._line(place)) else ""
        return PlacedError(f"{self.path}{line}{f' ({name})' * bool(name)}: {message}")

    def located(self, name: str, *place: str | int) -> str:
        """A path in the file is relative to the file. Any other name is left as it is."""
        if self._is_changed(place) or self.path in SHIPPED.values() or self.path.parent == Path():
            return name
        beside = self.path.parent / user_path(name)
        # What only the current folder has is still looked for beside the file, and is not found.
        is_path = name.startswith(".") or (name and (beside.exists() or Path(name).exists()))
        return str(beside) if is_path else name

    def _is_changed(self, place: Place) -> bool:
        return bool(place) and any(place[: len(one)] == one[: len(place)] for one in self.changed)

    def _line(self, place: Place) -> int | None:
        """tomllib keeps no positions, so ever more lines are read until the value appears."""
        lines = self.text.split("\n")
        wanted, value = _deepest(_respelled(tomllib.loads(self.text)), place)
        start = 0
        for end in range(1, len(lines) + 1) if wanted else ():
            try:
                depth, _ = _deepest(_respelled(tomllib.loads("\n".join(lines[:end]))), place)
            except tomllib.TOMLDecodeError:
                continue
            if depth == wanted:
                marks = [f'"{value}"', f"'{value}'", f"{place[wanted - 1]} ="]
                found = (n for mark in marks for n in range(start, end) if mark in lines[n])
                return next(found, start) + 1
            start = end
        return None


def in_keys(message: str) -> str:
    """A message of another command, with a study's keys in place of that command's options."""
    return re.sub(
        r"(?<!\S)--([a-z][\w-]*)", lambda one: f"'{_KEYS_OF_OPTIONS.get(one[1], one[1])}'", message
    )


def parsed_change(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where a value that is not TOML is a string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as training.pairs=100, not '{text}'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        if value.startswith(("[", "{")):
            raise InputError(f"--set {key}: {value} is not TOML. Quote its strings.") from error
        return key, value


def _find(config: str | Path) -> Path:
    if (path := user_path(config)).is_file():
        return path
    if (name := spelled(str(config))) in SHIPPED:
        return SHIPPED[name]
    known = [*SHIPPED, *map(str, path.parent.glob("*.toml"))]
    raise InputError(
        f"'{config}' is neither a file nor a shipped study ({', '.join(SHIPPED)})."
        f"{suggestion(str(config), known)}"
    )


def _respelled(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_respelled, value))
    if not isinstance(value, dict):
        return value
    table: dict[str, Any] = {}
    for key, inner in value.items():
        if spelled(key) in table:
            raise InputError(f"'{spelled(key)}' is given twice, in two spellings")
        table[spelled(key)] = _respelled(inner)
    return table


def _deepest(value: Any, place: Place) -> tuple[int, Any]:
    """How many steps of `place` exist, and the value that they lead to."""
    for depth, step in enumerate(place):
        steps = range(len(value)) if isinstance(value, list) else value
        if not isinstance(value, list | dict) or step not in steps:
            return depth, value
        value = value[step]  # type: ignore[index]
    return len(place), value
