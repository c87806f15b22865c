"""Where files are kept, and how they are written so that a crash loses nothing."""

import errno
import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from diy.errors import InputError, RunError


def cache_dir() -> Path:
    """The folder for downloads and cached answers: `DIY_CACHE_DIR`, or the platform's own."""
    return Path(os.environ.get("DIY_CACHE_DIR") or platformdirs.user_cache_path("diy")).expanduser()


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


def write_json(path: Path, value: object) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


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
    except OSError as error:
        place = f" at {error.filename}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise RunError(full.format(place)) from error
        if error.errno in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST):
            raise InputError(
                f"{error.strerror}{place}. Choose an --out and a DIY_CACHE_DIR that can be written."
            ) from error
        raise
