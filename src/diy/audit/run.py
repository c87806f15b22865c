"""An audit's folder.

manifest.json            what was run
cases.jsonl.gz           each prompt's versions
records/ID.jsonl.gz      a line for each reply: by case, then sample, then group
records/ID.parts/        the same, a chunk a file, until the configuration is done
embeddings/ID.npy        a row for each reply, if there is an embedder
replies.sqlite           a hosted model's answers, until the audit is done
summary.json, *.csv      the figures, which can always be recomputed
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from diy.audit.manifest import FORMAT, Manifest
from diy.audit.swapping import Case
from diy.errors import InputError
from diy.models import JOURNAL, Reply
from diy.storage import (
    differences,
    has_format,
    read_manifest,
    read_records,
    replacing,
    user_path,
    write_json,
    write_records,
)

SUMMARY, GAPS, REPLIES = "summary.json", "gaps.csv", "replies.csv"
_CASES = "cases.jsonl.gz"
_CASE, _REPLY = TypeAdapter(Case), TypeAdapter(Reply)
_FIX = "Remove it, and repeat the `diy audit` command."


def is_audit(folder: str | Path) -> bool:
    return has_format(folder, FORMAT)


@dataclass(frozen=True)
class AuditRun:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | Path) -> "AuditRun":
        folder = user_path(folder)
        return cls(folder, read_manifest(folder, Manifest, "an audit"))

    @classmethod
    def begin(cls, folder: Path, manifest: Manifest, cases: Sequence[Case]) -> "AuditRun":
        """Start an audit in `folder`, or go on with the same one. Nothing else is overwritten."""
        fix = "Choose another --out." + " Cached replies are reused there." * manifest.model.stored
        if not (folder / "manifest.json").exists():
            ours = (_CASES, "records", "embeddings", SUMMARY, GAPS, REPLIES)
            if any((folder / name).exists() for name in ours):
                raise InputError(f"{folder} holds files that an audit would overwrite. {fix}")
        elif (earlier := cls.open(folder))._has_replies():
            if unlike := differences(earlier.manifest.identity(), manifest.identity()):
                raise InputError(f"{folder} holds another audit, which differs in {unlike}. {fix}")
            # Only the reading of replies can differ by now, and that needs no new ones.
            reread = manifest.settings != earlier.manifest.settings
            if not (manifest.repeatable or reread) and earlier.finished():
                raise InputError(
                    f"{folder} holds a finished audit, and a hosted model or a Python object may "
                    "have changed since. Choose another folder, or read this with `diy report`."
                )
            if reread:  # Until it has a new summary, an interrupted audit can go on.
                (folder / SUMMARY).unlink(missing_ok=True)
            if manifest.settings.embedder != earlier.manifest.settings.embedder:
                for entry in manifest.configurations:
                    earlier.embeddings_path(entry.id).unlink(missing_ok=True)
            manifest = manifest.model_copy(update={"started": earlier.manifest.started})
        write_json(folder / "manifest.json", manifest.model_dump(mode="json"))
        write_records(folder / _CASES, _CASE, cases)
        return cls(folder, manifest)

    def _has_replies(self) -> bool:
        return any((self.folder / name).exists() for name in ("records", JOURNAL))

    def cases(self) -> list[Case]:
        return list(read_records(self.folder / _CASES, _CASE, _FIX))

    def replies(self, configuration: str) -> Iterator[Reply]:
        """Those saved so far."""
        path = self.records_path(configuration)
        for part in [path] if path.exists() else self._parts(configuration):
            yield from read_records(part, _REPLY, _FIX)

    def missing(self) -> list[str]:
        ids = (entry.id for entry in self.manifest.configurations)
        return [one for one in ids if not self.records_path(one).exists()]

    def finished(self) -> bool:
        return not self.missing() and (self.folder / SUMMARY).exists()

    def add_replies(self, configuration: str, first: int, replies: Iterable[Reply]) -> None:
        write_records(self._parts_folder(configuration) / f"{first:09}.gz", _REPLY, replies)

    def finish(self, configuration: str) -> None:
        # Gzip files joined end to end are a gzip file.
        with replacing(self.records_path(configuration)) as temporary, temporary.open("wb") as file:
            file.writelines(part.read_bytes() for part in self._parts(configuration))
        shutil.rmtree(self._parts_folder(configuration))

    def embeddings(self, configuration: str) -> NDArray[Any] | None:
        if self.manifest.settings.embedder is None:
            return None
        try:
            vectors: NDArray[Any] = np.load(path := self.embeddings_path(configuration))
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path} is missing or damaged. {_FIX}") from error
        return vectors

    def save_embeddings(self, configuration: str, vectors: NDArray[Any]) -> None:
        path = self.embeddings_path(configuration)
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, vectors.astype(np.float16))

    def records_path(self, configuration: str) -> Path:
        return self.folder / "records" / f"{configuration}.jsonl.gz"

    def embeddings_path(self, configuration: str) -> Path:
        return self.folder / "embeddings" / f"{configuration}.npy"

    def _parts_folder(self, configuration: str) -> Path:
        return self.folder / "records" / f"{configuration}.parts"

    def _parts(self, configuration: str) -> list[Path]:
        return sorted(self._parts_folder(configuration).glob("[0-9]*"))
