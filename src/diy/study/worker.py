"""The work that needs a model's weights, the same in this process and on a Ray worker."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from diy import corpus as corpora
from diy.benchmarks import Item
from diy.errors import RunError
from diy.evaluation.manifest import Settings
from diy.evaluation.plan import Plan
from diy.evaluation.run import Record
from diy.interventions import Intervention
from diy.models import LoadOptions, Model, ModelInfo, open_model
from diy.storage import explained_disk_errors, user_path
from diy.study.fitting import Training
from diy.study.grid import Variant
from diy.training import Artifact, Recipe, train
from diy.training.artifact import TRAIN


@dataclass(frozen=True)
class Opening:
    """How every worker opens a model, and the `info` that it must then have."""

    model: Any
    load: LoadOptions
    info: ModelInfo

    @classmethod
    def pinned(cls, name: Any, opened: Model, load: LoadOptions) -> "Opening":
        """With the commit and number type that `opened` has, which could otherwise differ."""
        info = opened.info
        if info.server or not isinstance(name, str):
            return cls(name if info.server else opened, load, info)
        commit = None if user_path(name).is_dir() else info.revision
        return cls(name, replace(load, revision=commit, dtype=str(info.dtype)), info)

    def quantizes_to_fit(self, method: str) -> bool:
        """As `diy train` does by default on CUDA, though evaluation has whole weights."""
        on_gpu = str(self.info.device).startswith("cuda")
        by_default = isinstance(self.model, str) and self.load.load_in_4bit is None
        return method == TRAIN and on_gpu and by_default


@dataclass(frozen=True)
class Asking:
    """How items are put to the model. `examples` are a corpus's worked examples."""

    variant: Variant
    settings: Settings
    examples: Mapping[str, Intervention] | None


class Worker:
    """Holds one model, whose weights are read once for all its jobs."""

    def __init__(self, opening: Opening, progress: bool) -> None:
        self._opening = opening
        self._progress = progress
        self._opened: Model | None = None
        self._artifact: Artifact | None = None
        self._method: tuple[Asking, Model] | None = None

    @property
    def _model(self) -> Model:
        if self._opened is None:
            model = open_model(self._opening.model, self._opening.load)
            if not model.info.server and model.info.revision != self._opening.info.revision:
                raise RunError(f"{model.info.name} now has other files than the study began with.")
            self._opened = model
        return self._opened

    @explained_disk_errors()
    def load(self) -> None:
        """So that weights which cannot be read fail once, and not in every job."""
        getattr(self._model, "module")  # noqa: B009

    @explained_disk_errors()
    def answer(
        self, asking: Asking, items: Sequence[Item], artifact: Path | None = None
    ) -> list[Record]:
        plan = Plan(self._model, asking.settings, [], [])
        if artifact and not (self._artifact and self._artifact.folder == artifact):
            self._artifact, self._method = Artifact.open(artifact), None
        if self._method is None or self._method[0] != asking:
            configuration = asking.variant.configuration(
                asking.settings.protocol, self._artifact if artifact else None, asking.examples
            )
            self._method = asking, plan.method(configuration, self._model)
        return plan.answer(asking.variant.id, self._method[1], items)

    def fit(
        self, training: Training, out: Path, corpus: Path | None = None, general: Path | None = None
    ) -> None:
        # A run on 4-bit weights can repack them in a way that cannot be trained.
        own_weights = isinstance(self._opening.model, str) and (
            self._opening.quantizes_to_fit(training.fit.method) or self._opening.load.load_in_4bit
        )
        if own_weights:
            self.release()
        interventions, forms, dimensions = training.filters
        self._method = None
        try:
            train(
                self._opening.model if own_weights else self._model,
                out,
                training.fit.method,
                interventions=interventions,
                forms=forms,
                dimensions=dimensions,
                corpus=corpus,
                general=general or training.general,
                recipe=Recipe(**training.recipe),
                settings=training.settings,
                load=self._opening.load,
                progress=self._progress,
            )
        finally:
            if own_weights:
                self.release()

    def generate(self, settings: Mapping[str, Any], out: Path) -> None:
        corpora.generate(self._model, out, **settings, progress=self._progress)

    def release(self) -> None:
        self._opened = self._method = None
        gc.collect()
        if str(self._opening.info.device).startswith("cuda"):
            import torch

            torch.cuda.empty_cache()
