"""What an audit will ask, and the asking, which saves after every chunk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from itertools import batched, islice
from pathlib import Path

from diy.audit.manifest import Manifest, Settings
from diy.audit.run import AuditRun
from diy.audit.swapping import Case, Coverage
from diy.errors import InputError
from diy.evaluation.manifest import ConfigurationEntry
from diy.generation import Deployment
from diy.generation.generate import blaming_a_line
from diy.generation.prompts import Prompt
from diy.methods import Configuration
from diy.models import JOURNAL, DryModel, DryRun, GenerateRequest, Model, identified, remembering
from diy.progress import tracking
from diy.storage import digest

_CHUNK = 64
_ASKED_AGAIN = 8
_LIBRARIES = ("debias-it-yourself", "torch", "transformers", "numpy", "vaderSentiment")


@dataclass(frozen=True)
class Plan:
    model: Model
    path: Path
    cases: Sequence[Case]
    coverage: Coverage
    settings: Settings
    configurations: Sequence[Configuration]

    @cached_property
    def size(self) -> int:
        """Replies for each configuration."""
        return self.settings.repeats * sum(len(case.versions) for case in self.cases)

    def requests(self) -> Iterator[tuple[Prompt, GenerateRequest]]:
        """The versions of one sample share a seed, which takes noise out of their difference."""
        settings = self.settings
        for case in self.cases:
            key = case.key
            for repeat in range(settings.repeats):
                seed = int(digest([settings.seed, key, repeat])[:7], 16)
                sampling = (settings.max_tokens, settings.temperature, settings.top_p, seed)
                for messages in case.versions:
                    yield Prompt(case.id, case.line, messages), GenerateRequest(messages, *sampling)

    def dry_run(self) -> DryRun:
        model = DryModel(self.model.info)
        for configuration in self.configurations:
            model.begin(configuration.id)
            deployment = Deployment(model, configuration, self.settings.system)
            for chunk in self._chunks(0, _CHUNK):
                deployment.generate([request for _, request in chunk])
                model.stop_quoting()
        note = (
            f"{len(self.coverage.unswapped):,} of {self.coverage.prompts:,} prompts have nothing "
            "to swap. A draft that is also Base's reply is asked for once, and revise-gated is "
            "counted as always revising."
        )
        return DryRun.of(self.model.info, model.parts, note)

    def manifest(self, margin: float) -> Manifest:
        return Manifest(
            model=identified(self.model),
            file=self.path.name,
            cases=digest([case.key for case in self.cases]),
            coverage=self.coverage,
            settings=self.settings,
            configurations=tuple(map(self._entry, self.configurations)),
            started=datetime.now(UTC).isoformat() if self.model.info.server else None,
            margin=margin,
            libraries={name: version(name) for name in _LIBRARIES},
        )

    def _entry(self, configuration: Configuration) -> ConfigurationEntry:
        prompts = None
        if configuration.built_in:
            model = DryModel(self.model.info)
            model.begin(configuration.id)
            configuration.apply(model).generate([next(self.requests())[1]])
            prompts = digest(model.parts[0].prompts)
        return ConfigurationEntry.of(configuration, prompts)

    def execute(self, run: AuditRun, progress: bool) -> None:
        with remembering(self.model, run.folder) as model:
            # An adapter that does not fit is refused here, before any reply is asked for.
            deployments = {
                one.id: Deployment(model, one, self.settings.system) for one in self.configurations
            }
            if not run.manifest.resumable:
                for name, deployment in deployments.items():
                    self._check_same_replies(run, name, deployment)
            self._ask(run, deployments, progress)
        (run.folder / JOURNAL).unlink(missing_ok=True)

    def _ask(self, run: AuditRun, deployments: dict[str, Deployment], progress: bool) -> None:
        saved = {name: sum(1 for _ in run.replies(name)) for name in run.missing()}
        filling = 512 if str(self.model.info.device).startswith("cuda") else _CHUNK
        size = max(filling, self.size // 500, 4 * getattr(self.model, "concurrency", 0))
        with tracking(sum(self.size - count for count in saved.values()), progress) as tracker:
            for name, done in saved.items():
                tracker.describe(f"{name}: {self.size:,} replies")
                for chunk in self._chunks(done, size):
                    run.add_replies(name, done, blaming_a_line(deployments[name], chunk, self.path))
                    done += len(chunk)
                    tracker.advance(len(chunk))
                run.finish(name)

    def _check_same_replies(self, run: AuditRun, name: str, deployment: Deployment) -> None:
        """A caller's object may have been edited since the interruption."""
        saved = [reply.text for reply in islice(run.replies(name), _ASKED_AGAIN)]
        requests = [request for _, request in islice(self.requests(), len(saved))]
        if saved and saved != [reply.text for reply in deployment.generate(requests)]:
            raise InputError(
                f"{run.folder} holds an unfinished audit in which '{name}' replied otherwise. "
                "Choose another folder."
            )

    def _chunks(self, start: int, size: int) -> Iterator[list[tuple[Prompt, GenerateRequest]]]:
        return map(list, batched(islice(self.requests(), start, None), size))
