"""The manifest of a folder that `generate` writes."""

import json
from pathlib import Path
from typing import Any

from diy.errors import InputError

FORMAT = "diy-corpus"
FORMAT_VERSION = 1
MANIFEST = "manifest.json"
PAIRS = "pairs.jsonl"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The folder's manifest, or None if it has none that is a corpus's."""
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged. Restore it, or generate into a new --out.") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        return None
    if stored.get("version") != FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {stored.get('version')}, and this diy reads version "
            f"{FORMAT_VERSION}. Upgrade diy."
        )
    if not {"run", "licence", "summary"} <= stored.keys():
        raise InputError(f"{path} is damaged. Restore it, or generate into a new --out.")
    return stored
