"""A study's folder.

manifest.json                  the configurations, the runs, and each job that is not done
runs/MODEL/seed-N/SECTION/     an ordinary run, put together from the finished jobs
artifacts/MODEL/NAME-KEY/      what was fitted
corpora/KEY/                   a corpus that the study generated
jobs/KEY/                      one configuration's records on one benchmark
summary.json, report.html      the figures, which can always be recomputed

A KEY is a hash of all that decides the content, so nothing stale is ever taken for done.
"""

from pathlib import Path

from pydantic import BaseModel, ConfigDict

from diy.evaluation import Run, summarize
from diy.storage import has_format, read_manifest, user_path, write_json
from diy.study.results import Description, ModelResults, Problem, Section, StudyResults

FORMAT = "diy-study"
FORMAT_VERSION = 1
REPORT = "report.html"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ModelEntry(_Frozen):
    """Folders are relative to the study's, so that it can be moved."""

    model: str
    seed: int
    runs: dict[Section, str] = {}
    artifacts: dict[str, str] = {}


class StudyManifest(_Frozen):
    format: str = FORMAT
    version: int = FORMAT_VERSION
    name: str
    models: tuple[ModelEntry, ...]
    configurations: tuple[Description, ...]
    problems: tuple[Problem, ...] = ()

    @classmethod
    def read(cls, folder: Path) -> "StudyManifest":
        return read_manifest(folder, cls, "a study")

    def write(self, folder: Path) -> None:
        write_json(folder / "manifest.json", self.model_dump(mode="json"))


def is_study(folder: str | Path) -> bool:
    return has_format(folder, FORMAT)


def open_study(folder: str | Path, margin: float | None = None) -> StudyResults:
    """Figures and verdicts, recomputed from the records. `margin` defaults to the study's."""
    folder = user_path(folder)
    manifest = StudyManifest.read(folder)
    models = [
        ModelResults(
            entry.model,
            entry.seed,
            {
                section: summarize([Run.open(folder / run)], margin=margin)
                for section, run in entry.runs.items()
            },
            {name: str(folder / artifact) for name, artifact in entry.artifacts.items()},
        )
        for entry in manifest.models
    ]
    described = {one.id: one for one in manifest.configurations}
    return StudyResults(manifest.name, str(folder), models, described, list(manifest.problems))
