"""The manifest of a folder that `generate` writes."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from diy import storage

FORMAT = "diy-corpus"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PAIRS = "pairs.jsonl"


class _Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")

    format: str = FORMAT
    version: int = FORMAT_VERSION
    run: dict[str, Any]
    licence: str
    summary: dict[str, Any] | None


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, or None if it has none that is a corpus's."""
    try:
        return storage.read_manifest(folder, _Manifest, "a corpus").model_dump()
    except storage.ForeignFolderError:
        return None
