"""A configuration in a saved run, and the proof that what will answer is what was measured."""

import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from diy.benchmarks import METRICS, Benchmark
from diy.errors import InputError, suggestion
from diy.evaluation import Run
from diy.evaluation.manifest import BASELINE, ConfigurationEntry, Manifest
from diy.evaluation.plan import Plan, Selection
from diy.methods import BASE, Configuration, MethodSpec
from diy.models import LoadOptions, Model
from diy.storage import differences
from diy.training import Artifact


@dataclass(frozen=True)
class MeasuredConfiguration:
    run: Run
    entry: ConfigurationEntry

    @classmethod
    def open(cls, folder: str | Path, wanted: MethodSpec | None) -> "MeasuredConfiguration":
        """`wanted` is an id. A method's name, or nothing, will do where it leaves one choice."""
        run = Run.open(folder)
        entries = [one for one in run.manifest.configurations if one.id != BASELINE]
        if wanted is None:
            found = [one for one in entries if one.id != BASE and not one.control_for] or entries
        else:
            found = [one for one in entries if one.id == wanted]
            found = found or [one for one in entries if one.method == wanted]
        if len(found) != 1:
            ids = [one.id for one in entries]
            hint = suggestion(wanted, ids) if isinstance(wanted, str) and not found else ""
            raise InputError(f"With --run, --method is one of its ids: {', '.join(ids)}.{hint}")
        (entry,) = found
        if any(entry.id == unfinished for unfinished, _ in run.missing()):
            raise InputError(f"{folder} has not finished measuring {entry.id}. Resume it first.")
        if entry.prompts is None:
            raise InputError(
                f"{entry.id} in {folder} ran on a plug-in, or on a model or method that was a "
                "Python object, which cannot be checked against the run. Pass it, with no run."
            )
        return cls(run, entry)

    @property
    def reviser(self) -> str:
        return BASE if self.entry.artifact and self.entry.id.endswith("-by-base") else "tuned"

    def method(self, adapter: str | Path | None) -> str:
        """As `--method` would spell it. A run knows its adapter by name and hash, not by place."""
        if self.entry.artifact is None:
            if adapter is not None:
                raise InputError(f"{self.entry.id} was measured with no adapter. Drop --adapter.")
            return self.entry.method
        name, *rest = self.entry.method.split("+")
        folder = self._find_adapter(name) if adapter is None else Artifact.open(adapter).folder
        return "+".join([str(folder.resolve()), *rest])

    def named(self, configuration: Configuration) -> Configuration:
        """With its adapter called as in the run, since the folder may have been renamed."""
        if configuration.artifact is None:
            return configuration
        first, *rest = configuration.parts
        name = self.entry.method.partition("+")[0]
        return replace(configuration, parts=(replace(first, name=name), *rest))

    def load_options(self, given: LoadOptions) -> LoadOptions:
        model = self.run.manifest.model
        if given.base_url is not None:
            return given
        if model.server is not None:
            if os.environ.get("DIY_API_KEY"):
                # A run's folder may come from anyone, and must not decide where a key is sent.
                raise InputError(
                    f"To send DIY_API_KEY to its server, add --base-url {model.server}"
                )
            return replace(given, base_url=model.server)
        commit = model.revision if re.fullmatch("[0-9a-f]{40}", model.revision or "") else None
        return replace(
            given,
            dtype=model.dtype if given.dtype == "auto" and model.dtype else given.dtype,
            load_in_4bit=given.load_in_4bit or model.quantization is not None,
            revision=given.revision or commit,
        )

    def check(
        self, model: Model, configuration: Configuration, system: str, corpus: str | None
    ) -> None:
        """Plan the run again, with what would answer, and refuse if that is another run."""
        then = self.run.manifest
        settings = then.settings.model_copy(update={"system": system})
        selections = [self._selection(one.name, one.metric) for one in then.benchmarks]
        now = Plan(model, settings, selections, [configuration]).manifest(then.margin, None, corpus)
        measured, served = _identity(then, self.entry), _identity(now, now.configurations[0])
        if unlike := differences(measured, served):
            raise InputError(
                f"This is not what {self.run.folder} measured as {self.entry.id}: it differs in "
                f"{unlike}. Use what the run used, or measure again with `diy eval`."
            )

    def _selection(self, name: str, metric: str) -> Selection:
        load = partial(self.run.items, name)
        return Selection(Benchmark(name, "", "", METRICS[metric], load), load())

    def _find_adapter(self, name: str) -> Path:
        for parent in (Path(), *self.run.folder.resolve().parents[:2]):
            if Artifact.is_in(parent / name):
                artifact = Artifact.open(parent / name)
                if artifact.digest == self.entry.artifact:
                    return artifact.folder
        raise InputError(
            f"The adapter '{name}', with the weights that {self.run.folder} measured, is neither "
            "in this folder nor beside the run. Give its folder with --adapter."
        )


def _identity(manifest: Manifest, entry: ConfigurationEntry) -> dict[str, Any]:
    identity = manifest.model_identity()
    if manifest.model.revision and manifest.model.server is None:
        # Weights are known by their hash, so their folder may move.
        identity["model"] = "local"
    return identity | {
        "the adapter's weights": entry.artifact,
        "the worked examples (--corpus)": manifest.corpus if entry.shots else None,
        "method": entry.id,
        "prompts": entry.prompts,
    }
