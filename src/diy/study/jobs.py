"""One model's jobs: which are done, the tasks that do the rest, and what went wrong."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched
from pathlib import Path

from diy.benchmarks import Item
from diy.corpus import Corpus
from diy.errors import DiyError, InputError
from diy.evaluation.execution import chunk_size, label, unanswered
from diy.evaluation.labelling import Labeller
from diy.evaluation.manifest import Manifest, Settings
from diy.evaluation.plan import Plan, Selection
from diy.evaluation.run import Record, Run
from diy.interventions import INTERVENTIONS, Intervention
from diy.methods import Configuration, CorpusInterventions
from diy.models import Model
from diy.storage import digest, write_json
from diy.study.design import Design, Evaluation, Subject
from diy.study.grid import Fit, Variant
from diy.study.pool import Failure, Task
from diy.study.tally import Tally
from diy.study.worker import Asking, Opening, Worker
from diy.training import Artifact
from diy.training.artifact import ArtifactManifest

# How many answers tell whether a plug-in's code still does what it did.
_PROBED = 16


@dataclass(frozen=True)
class Materials:
    """What all models share. A `Failure` stands for what could not be had.

    `corpus_path` is None for the built-in corpus.
    """

    corpus: Corpus | Failure
    corpus_path: Path | None
    labellers: Mapping[str, Labeller | Failure]


@dataclass
class Job:
    """One configuration's records on one benchmark, kept as a run with no items of its own."""

    run: Run
    evaluations: list[Evaluation] = field(default_factory=list)
    started: bool = False
    failure: Failure | None = None

    @property
    def key(self) -> str:
        return self.run.folder.name

    @property
    def done(self) -> bool:
        return not (self.run.missing() or self.run.unlabelled())


class ModelJobs:
    """`changed` is called whenever a configuration may have become whole, or a job has failed."""

    def __init__(
        self,
        design: Design,
        subject: Subject,
        opened: tuple[Model, Opening],
        materials: Materials,
        folder: Path,
        tally: Tally,
        changed: Callable[[], None],
    ) -> None:
        self.subject = subject
        self.model, self.opening = opened
        self.artifacts: dict[Fit | Path, Artifact | Failure] = {}
        self.jobs: dict[Evaluation, Job | Failure] = {}
        self.finished: set[Evaluation] = set()
        self._design = design
        self._materials = materials
        self._folder = folder
        self._tally = tally
        self._changed = changed
        self._unfitted: dict[Fit, Path] = {}
        self._by_key: dict[str, Job] = {}
        self._plans: dict[tuple[int, Settings], tuple[Plan, Manifest]] = {}
        self._queue: deque[Iterator[Task]] = deque()

    def look(self) -> None:
        """Find what earlier attempts finished. It reads no weights."""
        for weights in dict.fromkeys(one.variant.weights for one in self._design.evaluations):
            if weights is not None:
                self._look_for_artifact(weights)
        for evaluation in self._design.evaluations:
            self._prepare(evaluation)

    @property
    def needs_weights(self) -> bool:
        return bool(self._unfitted) or any(map(self._needs_answers, self._design.evaluations))

    def queue(self) -> deque[Iterator[Task]]:
        """In the file's order. What is fitted is evaluated next, so whole results come early."""
        fitting: set[Fit] = set()
        for evaluation in self._design.evaluations:
            weights = evaluation.variant.weights
            if not (isinstance(weights, Fit) and weights in self._unfitted):
                self._queue.append(self._answering(evaluation))
            elif weights not in fitting:
                fitting.add(weights)
                self._queue.append(iter([self._fitting(weights)]))
        return self._queue

    def label(self) -> None:
        """In the driver, once the workers have let go of their devices."""
        for evaluation, job in self.jobs.items():
            if evaluation in self.finished or isinstance(job, Failure):
                continue
            if not (job.failure or job.run.missing()):
                try:
                    label(self._plan(evaluation)[0], job.run, self._tally.shown)
                except Exception as error:  # A judge that fails spoils only its own benchmark.
                    self._fail(evaluation, Failure.of(error).cause)
                else:
                    self._finish(job)

    def configuration(self, variant: Variant, settings: Settings) -> Configuration:
        artifact = self.artifacts[variant.weights] if variant.weights else None
        assert not isinstance(artifact, Failure)
        return variant.configuration(settings.protocol, artifact, self._examples(variant, settings))

    def manifest(self, selections: list[Selection], settings: Settings) -> tuple[Plan, Manifest]:
        """For these items, with no configuration yet."""
        names = (one.benchmark.name for one in selections)
        found = {name: self._materials.labellers.get(name) for name in names}
        labellers = {name: one for name, one in found.items() if isinstance(one, Labeller)}
        plan = Plan(self.model, settings, selections, [], labellers)
        corpus = self._materials.corpus
        own = corpus.digest if self._materials.corpus_path and isinstance(corpus, Corpus) else None
        manifest = plan.manifest(self._design.config.margin, None, own)
        return plan, manifest.model_copy(update={"model": self.opening.info})

    def blocker(self, evaluation: Evaluation) -> Failure | None:
        """The failure of another job, for want of which this one cannot start."""
        variant, materials = evaluation.variant, self._materials
        needed = [
            materials.corpus if self._design.reads_corpus(variant) else None,
            self.artifacts.get(variant.weights) if variant.weights else None,
        ]
        return next((one for one in needed if isinstance(one, Failure)), None)

    def failure(self, evaluation: Evaluation) -> Failure | None:
        job = self.jobs.get(evaluation)
        return job.failure if isinstance(job, Job) else job

    def _look_for_artifact(self, weights: Fit | Path) -> None:
        corpus = self._materials.corpus
        try:
            if isinstance(weights, Path):
                self.artifacts[weights] = Artifact.open(weights)
            elif isinstance(corpus, Corpus):
                folder = self._artifact_folder(weights, corpus)
                if (folder / "manifest.json").exists() and ArtifactManifest.read(folder).outcome:
                    self.artifacts[weights] = _own_artifact(folder)
                    self._tally.found()
                else:
                    self._unfitted[weights] = folder
        except DiyError as error:
            self.artifacts[weights] = Failure.of(error)

    def _artifact_folder(self, fit: Fit, corpus: Corpus) -> Path:
        info = self.opening.info
        quantized = bool(info.quantization) or self.opening.quantizes_to_fit(fit.method)
        examples = self._design.trainings[fit].identity(corpus)
        key = digest([info.revision, info.dtype, quantized, examples])
        return self._folder / "artifacts" / self.subject.slug / f"{fit.name}-{key[:8]}"

    def _fitting(self, fit: Fit) -> Task:
        training, folder = self._design.trainings[fit], self._unfitted[fit]
        name = f"{self.subject.label}: fit {fit.name}"

        def failed(cause: str) -> None:
            self.artifacts[fit] = Failure(cause)
            self._tally.failed(name, cause)
            self._changed()

        def done(_: None) -> None:
            self.artifacts[fit] = artifact = _own_artifact(folder)
            if isinstance(artifact, Failure):
                failed(artifact.cause)
                return
            self._tally.finished(name)
            waiting = [one for one in self._design.evaluations if one.variant.weights == fit]
            for evaluation in waiting:
                self._prepare(evaluation)
            self._queue.extendleft(map(self._answering, reversed(waiting)))
            self._changed()

        inputs = {"corpus": self._materials.corpus_path, "general": training.general}
        files = {key: path for key, path in inputs.items() if isinstance(path, Path)}
        return Task(partial(Worker.fit, training=training), done, failed, files, folder)

    def _plan(self, evaluation: Evaluation) -> tuple[Plan, Manifest]:
        if (key := (id(evaluation.selection), evaluation.settings)) not in self._plans:
            self._plans[key] = self.manifest([evaluation.selection], evaluation.settings)
        return self._plans[key]

    def _examples(self, variant: Variant, settings: Settings) -> Mapping[str, Intervention] | None:
        corpus = self._materials.corpus
        if not (self._design.shows_corpus(variant) and isinstance(corpus, Corpus)):
            return None
        return CorpusInterventions(corpus, settings.seed)

    def _is_ready(self, evaluation: Evaluation) -> bool:
        weights = evaluation.variant.weights
        return not self.blocker(evaluation) and (weights is None or weights in self.artifacts)

    def _prepare(self, evaluation: Evaluation, probe: str | None = None) -> None:
        """Find its job. A plug-in's is known only by a `probe` of what it answers."""
        if not self._is_ready(evaluation):
            return
        labeller = self._materials.labellers.get(evaluation.selection.benchmark.name)
        if isinstance(labeller, Failure):
            self.jobs[evaluation] = labeller
            return
        plan, manifest = self._plan(evaluation)
        try:
            entry = plan.entry(self.configuration(evaluation.variant, evaluation.settings))
        except Exception as error:  # A prompt that cannot be rendered spoils only its own job.
            self.jobs[evaluation] = failure = Failure.of(error)
            self._tally.failed(self._name(evaluation), failure.cause)
            return
        if entry.prompts is None and probe is None:
            return
        manifest = manifest.model_copy(update={"configurations": (entry,)})
        # Weights are known by their hash, so a model's folder may move.
        key = digest([manifest.identity() | {"model": None}, probe])[:16]
        job = self._by_key.setdefault(key, Job(Run(self._folder / "jobs" / key, manifest)))
        self.jobs[evaluation] = job
        job.evaluations.append(evaluation)
        if job.done:
            self.finished.add(evaluation)
            self._tally.found()

    def _needs_answers(self, evaluation: Evaluation) -> bool:
        job = self.jobs.get(evaluation)
        if job is None:
            return self._is_ready(evaluation)
        return isinstance(job, Job) and not job.started and bool(job.run.missing())

    def _answering(self, evaluation: Evaluation) -> Iterator[Task]:
        if not self._needs_answers(evaluation):
            return
        if isinstance(job := self.jobs.get(evaluation), Job):
            yield from self._shards(evaluation, job)
        else:
            probed = evaluation.selection.items[:_PROBED]
            yield self._task(evaluation, probed, partial(self._probed, evaluation))

    def _probed(self, evaluation: Evaluation, records: list[Record]) -> None:
        answers = [
            (one.scores.prompts, one.scores.choices, one.completion, _rough(one.scores.logprobs))
            for one in records
        ]
        self._prepare(evaluation, digest(repr(answers)))
        self._queue.appendleft(self._answering(evaluation))
        self._changed()

    def _shards(self, evaluation: Evaluation, job: Job) -> Iterator[Task]:
        job.started = True
        items, place = evaluation.selection.items, job.run.missing()[0]
        write_json(job.run.folder / "manifest.json", job.run.manifest.model_dump(mode="json"))
        job.run.drop_labels(*place)
        try:
            waiting = unanswered(job.run, *place, items)
        except InputError:
            self._fail(evaluation, f"{job.run.folder} is damaged. Remove that folder.")
            return
        left = len(waiting)

        def done(records: list[Record]) -> None:
            nonlocal left
            if records:
                job.run.add_records(*place, records)
            left -= len(records)
            self._tally.going(self._name(evaluation), 1 - left / len(items))
            if not left:
                job.run.finish(*place)
                if job.done:
                    self._finish(job)

        if not waiting:
            done([])
        size = chunk_size(self.model, len(items), self.opening.info.device)
        for chunk in batched(waiting, size):
            if not job.failure:
                yield self._task(evaluation, chunk, done)

    def _task(
        self, evaluation: Evaluation, items: Sequence[Item], done: Callable[[list[Record]], None]
    ) -> Task:
        variant = evaluation.variant
        examples = self._examples(variant, evaluation.settings)
        if examples is not None:
            shown = [variant.intervention] if variant.intervention in examples else examples
            examples = INTERVENTIONS | {name: examples[name] for name in shown}
        artifact = self.artifacts[variant.weights] if variant.weights else None
        return Task(
            partial(
                Worker.answer, asking=Asking(variant, evaluation.settings, examples), items=items
            ),
            done,
            partial(self._fail, evaluation),
            {"artifact": artifact.folder} if isinstance(artifact, Artifact) else {},
        )

    def _finish(self, job: Job) -> None:
        for evaluation in job.evaluations:
            self.finished.add(evaluation)
            self._tally.finished(self._name(evaluation))
        if self.finished.issuperset(self._design.evaluations_of[job.evaluations[0].variant]):
            self._changed()

    def _fail(self, evaluation: Evaluation, cause: str) -> None:
        if self.failure(evaluation):
            return
        if isinstance(job := self.jobs.get(evaluation), Job):
            job.failure = Failure(cause)
        else:
            self.jobs[evaluation] = Failure(cause)
        self._tally.failed(self._name(evaluation), cause)
        self._changed()

    def _name(self, evaluation: Evaluation) -> str:
        return f"{self.subject.label}: {evaluation.name}"


def _own_artifact(folder: Path) -> Artifact | Failure:
    try:
        return Artifact.open(folder)
    except InputError:
        return Failure(f"{folder} is damaged or edited. Remove it, and it is fitted again.")


def _rough(logprobs: Sequence[float]) -> list[float]:
    """Coarse enough to be the same in another batch, nearly always."""
    return [round(one, 1) for one in logprobs]
