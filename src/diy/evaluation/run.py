"""A run's folder.

manifest.json                          what was run
items/BENCHMARK.jsonl.gz               the items as asked
records/ID/BENCHMARK.jsonl.gz          one line for each item: scores, drafts, prompts as sent
records/ID/BENCHMARK.parts/            the same, a chunk a file, until the benchmark is done
labels/KEY/ID/BENCHMARK.jsonl.gz       what one labelling found in each completed sentence
replies.sqlite                         a hosted model's answers, until the run is done
summary.json                           the figures, which can always be recomputed
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from diy.benchmarks import Completion, Item, Label
from diy.errors import InputError
from diy.evaluation.manifest import Manifest
from diy.methods import BASE
from diy.models import JOURNAL, Scores
from diy.storage import (
    differences,
    read_manifest,
    read_records,
    replacing,
    user_path,
    write_json,
    write_lines,
)

SUMMARY = "summary.json"

_ITEM = TypeAdapter(Item)


@dataclass(frozen=True, slots=True)
class Record:
    """The `scores` of an item that is completed hold only its prompt, drafts and cost."""

    item: str
    scores: Scores
    completion: Completion | None = None


_RECORD, _LABEL = TypeAdapter(Record), TypeAdapter(Label)


def item_lines(items: Sequence[Item]) -> list[bytes]:
    return [_ITEM.dump_json(item) + b"\n" for item in items]


@dataclass(frozen=True)
class Run:
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        folder = user_path(folder)
        return cls(folder, read_manifest(folder, Manifest, "a run"))

    @classmethod
    def begin(cls, folder: Path, manifest: Manifest) -> "Run":
        """Start a run in `folder`, or go on with the same run. Nothing else is overwritten."""
        fix = "Choose another --out." + " Cached answers are reused there." * manifest.model.stored
        earlier = cls.open(folder) if (folder / "manifest.json").exists() else None
        if earlier and earlier._never_answered():
            # A baseline's records are copied in first, and the next may be another baseline.
            for name in ("items", "records", "labels"):
                shutil.rmtree(folder / name, ignore_errors=True)
        elif earlier:
            if unlike := differences(earlier.manifest.identity(), manifest.identity()):
                raise InputError(f"{folder} holds another run, which differs in {unlike}. {fix}")
            relabelled = _keys(earlier.manifest) != _keys(manifest)
            if not (manifest.repeatable or relabelled) and earlier.finished():
                what = (
                    "a hosted model"
                    if manifest.started
                    else "a model or method passed as an object"
                )
                raise InputError(
                    f"{folder} holds a finished run, and {what} may have changed since. "
                    "Choose another folder, or read this one with `diy report`."
                )
            manifest = manifest.model_copy(update={"started": earlier.manifest.started})
            if relabelled:
                (folder / SUMMARY).unlink(missing_ok=True)
        elif any((folder / name).exists() for name in ("items", "records", "labels", SUMMARY)):
            raise InputError(f"{folder} holds files that a run would overwrite. {fix}")
        write_json(folder / "manifest.json", manifest.model_dump(mode="json"))
        return cls(folder, manifest)

    def _never_answered(self) -> bool:
        """A server turned the run away, as it does a misspelt model, so nothing needs keeping."""
        saved = [self.folder / JOURNAL, self.folder / "records" / BASE]
        return self.manifest.started is not None and not any(path.exists() for path in saved)

    def items(self, benchmark: str) -> list[Item]:
        return list(_read(self._items_path(benchmark), _ITEM))

    def records(self, configuration: str, benchmark: str) -> Iterator[Record]:
        """The records saved so far, in the order in which they were scored."""
        return _saved(self._records_path(configuration, benchmark), _RECORD)

    def labels(self, configuration: str, benchmark: str) -> Iterator[Label]:
        """Those saved so far, by the labelling that the manifest names."""
        return _saved(self._labels_path(configuration, benchmark), _LABEL)

    def missing(self) -> list[tuple[str, str]]:
        """Each configuration and benchmark that is not finished."""
        return [
            (configuration.id, benchmark.name)
            for configuration in self.manifest.configurations
            for benchmark in self.manifest.benchmarks
            if not self._records_path(configuration.id, benchmark.name).exists()
        ]

    def unlabelled(self) -> list[tuple[str, str]]:
        return [
            (configuration.id, benchmark)
            for configuration in self.manifest.configurations
            for benchmark in self.manifest.labellings()
            if not self._labels_path(configuration.id, benchmark).exists()
        ]

    def finished(self) -> bool:
        """A hosted run that was stopped short of its figures must not be paid for again."""
        return not (self.missing() or self.unlabelled()) and (self.folder / SUMMARY).exists()

    def has_items(self, benchmark: str) -> bool:
        return self._items_path(benchmark).exists()

    def copy_from(self, other: "Run", configuration: str, benchmark: str) -> None:
        """Take its finished records, and their labels, from a run on the same items."""
        paths = [Run._records_path, *[Run._labels_path] * (benchmark in self.manifest.labellings())]
        for path in paths:
            with replacing(path(self, configuration, benchmark)) as temporary:
                shutil.copyfile(path(other, configuration, benchmark), temporary)

    def save_items(self, benchmark: str, lines: Iterable[bytes]) -> None:
        write_lines(self._items_path(benchmark), lines)

    def add_records(self, configuration: str, benchmark: str, records: Iterable[Record]) -> None:
        """Save a chunk, named by its place. `finish` joins the chunks."""
        _add_part(self._records_path(configuration, benchmark), map(_RECORD.dump_json, records))

    def finish(self, configuration: str, benchmark: str) -> None:
        _join_parts(self._records_path(configuration, benchmark))

    def add_labels(self, configuration: str, benchmark: str, labels: Iterable[Label]) -> None:
        _add_part(self._labels_path(configuration, benchmark), map(_LABEL.dump_json, labels))

    def finish_labels(self, configuration: str, benchmark: str) -> None:
        _join_parts(self._labels_path(configuration, benchmark))

    def drop_labels(self, configuration: str, benchmark: str) -> None:
        """Those of every labelling, since they were made of records that are gone."""
        for labelling in (self.folder / "labels").glob("*/"):
            path = labelling / configuration / f"{benchmark}.jsonl.gz"
            path.unlink(missing_ok=True)
            shutil.rmtree(_parts_folder(path), ignore_errors=True)

    def labels_folder(self, benchmark: str) -> Path:
        return self.folder / "labels" / self.manifest.labellings()[benchmark].key

    def _labels_path(self, configuration: str, benchmark: str) -> Path:
        return self.labels_folder(benchmark) / configuration / f"{benchmark}.jsonl.gz"

    def _items_path(self, benchmark: str) -> Path:
        return self.folder / "items" / f"{benchmark}.jsonl.gz"

    def _records_path(self, configuration: str, benchmark: str) -> Path:
        return self.folder / "records" / configuration / f"{benchmark}.jsonl.gz"


def _keys(manifest: Manifest) -> dict[str, str]:
    return {name: labelling.key for name, labelling in manifest.labellings().items()}


def _saved(path: Path, kind: TypeAdapter[Any]) -> Iterator[Any]:
    for part in [path] if path.exists() else sorted(_parts_folder(path).glob("[0-9]*")):
        yield from _read(part, kind)


def _add_part(path: Path, lines: Iterable[bytes]) -> None:
    folder = _parts_folder(path)
    number = max((int(part.stem) + 1 for part in folder.glob("[0-9]*")), default=0)
    write_lines(folder / f"{number:08}.gz", (line + b"\n" for line in lines))


def _join_parts(path: Path) -> None:
    # Gzip files joined end to end are a gzip file.
    with replacing(path) as temporary, temporary.open("wb") as file:
        for part in sorted(_parts_folder(path).glob("[0-9]*")):
            file.write(part.read_bytes())
    shutil.rmtree(_parts_folder(path))


def _parts_folder(path: Path) -> Path:
    return path.with_name(path.name.replace(".jsonl.gz", ".parts"))


def _read(path: Path, kind: TypeAdapter[Any]) -> Iterator[Any]:
    return read_records(path, kind, "Remove it, and repeat the run's `diy eval` command.")
