"""Public data files, pinned by address and SHA-256."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from diy.errors import InputError, RunError
from diy.storage import cache_dir, file_digest, user_path


@dataclass(frozen=True)
class Source:
    """One publisher's files.

    `folder` is their place under `DIY_DATA_DIR` and in the cache. `url` is the address of the
    folder that holds them, and `checksums` gives each file's SHA-256 by name.
    """

    folder: str
    url: str
    checksums: Mapping[str, str]

    def fetch(self, name: str) -> Path:
        """The path of a file whose content has been checked."""
        if data_dir := os.environ.get("DIY_DATA_DIR"):
            return self._checked(user_path(data_dir) / self.folder / name, name)
        return self._downloaded(name)

    def _checked(self, path: Path, name: str) -> Path:
        fix = f"Put a copy of {self.url}{name} there, or unset DIY_DATA_DIR to download it."
        if not path.is_file():
            raise InputError(f"DIY_DATA_DIR is set, but {path} does not exist. {fix}")
        if file_digest(path) != self.checksums[name]:
            raise InputError(f"{path} is damaged or edited: its SHA-256 is wrong. {fix}")
        return path

    def _downloaded(self, name: str) -> Path:
        import pooch  # Slow to import, and most runs download nothing.
        import requests

        url, folder = self.url + name, cache_dir() / "data" / self.folder
        try:
            return Path(pooch.retrieve(url, f"sha256:{self.checksums[name]}", name, folder))
        except requests.RequestException as error:
            raise RunError(
                f"Could not download {url} ({type(error).__name__}). Check the network, or set "
                f"DIY_DATA_DIR to a folder that holds {self.folder}/{name}."
            ) from error
        except ValueError as error:
            raise RunError(
                f"The download of {url} is damaged: its SHA-256 is wrong. Try again, and check "
                "whether a proxy rewrites files."
            ) from error
