"""Where files are kept, and how they are written so that a crash loses nothing."""

import errno
import gzip
import hashlib
import json
import os
import re
import sqlite3
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import filelock
import platformdirs
from pydantic import BaseModel, TypeAdapter, ValidationError

from diy.errors import DiyError, InputError, RunError


class ForeignFolderError(InputError):
    """A folder has no manifest of the kind that was asked for."""


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a name such as `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def cache_dir() -> Path:
    """The folder for downloads and cached answers: `DIY_CACHE_DIR`, or the platform's own."""
    return user_path(os.environ.get("DIY_CACHE_DIR") or platformdirs.user_cache_path("diy"))


def is_plain_name(name: str) -> bool:
    """Whether a name can serve as a file's on any system, and lead nowhere else."""
    return bool(re.fullmatch(r"\w[\w.-]*", name))


def digest(value: object) -> str:
    """SHA-256 of any value that JSON can hold. The same on every machine and in every process."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` if the block ends well, so none sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def default_folder(
    prefix: str, model: str, identity: object, taken: Callable[[Path], bool]
) -> Path:
    """Named for what is run, so that repeating a command resumes it. With no identity, it is new.

    One that is `taken`, as by a hosted model's finished run, gives way to the next number.
    """
    key = uuid.uuid4().hex if identity is None else digest(identity)
    name = re.sub(r"[^\w.-]+", "-", Path(model).name).strip(".-")
    first = Path("diy-runs") / f"{prefix}{name or 'model'}-{key[:8]}"
    folders = chain([first], (Path(f"{first}-{number}") for number in count(2)))
    return next(folder for folder in folders if not taken(folder))


def write_json(path: Path, value: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def write_records[Record](path: Path, kind: TypeAdapter[Record], records: Iterable[Record]) -> None:
    write_lines(path, (kind.dump_json(record) + b"\n" for record in records))


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Compressed. The same lines give the same bytes."""
    with replacing(path) as temporary:
        temporary.write_bytes(gzip.compress(b"".join(lines), compresslevel=3, mtime=0))


def read_records[Record](path: Path, kind: TypeAdapter[Record], fix: str) -> Iterator[Record]:
    """`fix` is a sentence on what to do if the file is damaged."""
    try:
        with gzip.open(path) as file:
            yield from map(kind.validate_json, file)
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValidationError) as error:
        raise InputError(f"{path} is missing or damaged. {fix}") from error


def has_format(folder: str | Path, name: str) -> bool:
    """Whether a folder's manifest says that it is of this format, of whatever version."""
    try:
        stored = json.loads((user_path(folder) / "manifest.json").read_bytes())
    except (OSError, ValueError):
        return False
    return isinstance(stored, dict) and stored.get("format") == name


def read_manifest[Manifest: BaseModel](folder: Path, kind: type[Manifest], what: str) -> Manifest:
    """`kind` gives its `format` and `version` as defaults. `what` is a phrase such as "a run".

    `kind` must read every earlier version too.
    """
    path = folder / "manifest.json"
    name, version = (kind.model_fields[field].default for field in ("format", "version"))
    if not path.is_file():
        raise ForeignFolderError(f"{folder} is not {what}: it has no manifest.json.")
    try:
        stored = json.loads(path.read_bytes())
        ours = isinstance(stored, dict) and stored.get("format") == name
        if ours and stored.get("version") in range(1, version + 1):
            return kind.model_validate(stored)
    except ValueError as error:
        raise InputError(
            f"{path} is damaged. Restore it, or start again in a new --out."
        ) from error
    if not ours:
        raise ForeignFolderError(f"{folder} is not {what}: its manifest.json is something else's.")
    raise InputError(
        f"{folder} has format version {stored.get('version')}, and this diy reads up to "
        f"{version}. Upgrade diy."
    )


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """In words, where two sets of settings differ. Empty if they do not.

    Hashes and long texts mean nothing to a reader and often follow from another difference, so
    the first of them is named only when nothing else differs.
    """
    shown = {
        key: [
            ", ".join(str(one) for one in v if one is not None) if isinstance(v, list) else str(v)
            for v in (value, second[key])
        ]
        for key, value in first.items()
        if value != second[key]
    }
    plain = [
        f"{key} ({ours or 'none'} against {theirs or 'none'})"
        for key, (ours, theirs) in shown.items()
        if ours != theirs and not re.search(r"[0-9a-f]{40}|\n|.{200}", ours + theirs)
    ]
    return "; ".join(plain or list(shown)[:1])


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Create an output folder and keep other processes out of it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another process is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with lock:
        yield


@contextmanager
def explained_disk_errors() -> Iterator[None]:
    """Turn a full or unwritable disk into a message that says what to do. Also a decorator."""
    full = (
        "The disk is full{}. Free some space, or move the cache with DIY_CACHE_DIR, and run the "
        "same command again: finished work is kept."
    )
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            raise RunError(full.format(f" at {cache_dir()}")) from error
        raise RunError(
            f"The cache in {cache_dir()} cannot be used: {error}. Check the disk's free space, "
            "or set DIY_CACHE_DIR to another folder, and run the same command again."
        ) from error
    except DiyError:
        raise
    except Exception as error:
        # torch hides the OSError behind an error of its own, and safetensors only quotes it.
        cause = error if isinstance(error, OSError) else error.__context__
        code, filename = getattr(cause, "errno", None), getattr(cause, "filename", None)
        place = f" at {filename}" if filename else ""
        if code in (errno.ENOSPC, errno.EDQUOT) or f"os error {errno.ENOSPC})" in str(error):
            raise RunError(full.format(place)) from error
        if cause is error and code in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST):
            raise InputError(
                f"{os.strerror(code)}{place}. Choose a writable --out and DIY_CACHE_DIR."
            ) from error
        raise
