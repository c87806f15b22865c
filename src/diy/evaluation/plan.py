"""What a run will do, settled and checked before any weights are read."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from itertools import batched, product

from diy.benchmarks import METRICS, Benchmark, Item, TextMetric
from diy.errors import InputError
from diy.evaluation.chat import CHAT, Chatting
from diy.evaluation.completing import SAMPLING, completed, request_for
from diy.evaluation.labelling import Labeller
from diy.evaluation.manifest import (
    BASELINE,
    BenchmarkEntry,
    ConfigurationEntry,
    Manifest,
    Settings,
)
from diy.evaluation.run import Record, Run, item_lines
from diy.methods import Configuration
from diy.models import (
    Adapter,
    DryModel,
    DryRun,
    GenerateRequest,
    Hosted,
    Model,
    Renders,
    Reply,
    ScoreRequest,
    Scores,
    TakesAdapters,
    check_scores,
    identified,
    transcript,
)
from diy.storage import digest, is_plain_name

_REHEARSED = 4
# A method's prompts are long, and a whole benchmark's would take gigabytes.
_COUNTED_AT_ONCE = 128
# A token takes several times as long to write as to read.
_COMPLETION_SIZE = 400
_LIBRARIES = ("debias-it-yourself", "torch", "transformers", "numpy")


@dataclass(frozen=True)
class Selection:
    """The items of one benchmark that a run asks."""

    benchmark: Benchmark
    items: list[Item]

    @cached_property
    def lines(self) -> list[bytes]:
        return item_lines(self.items)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self.lines)).hexdigest()

    @property
    def completes(self) -> bool:
        return isinstance(self.benchmark.metric, TextMetric)

    def entry(self, labeller: Labeller | None) -> BenchmarkEntry:
        files = {
            # HONEST's two files share a name.
            (f"{source.folder}/{name}" if self.completes else name): sha
            for source in self.benchmark.sources
            for name, sha in source.checksums.items()
        }
        return BenchmarkEntry(
            name=self.benchmark.name,
            metric=(labeller or self.benchmark).metric.name,
            items=len(self.items),
            digest=self.digest,
            files=files,
            credit=self.benchmark.credit,
            sampling=SAMPLING if self.completes else None,
            labelling=labeller.entry() if labeller else None,
        )


def select(benchmarks: Sequence[Benchmark], settings: Settings) -> list[Selection]:
    """A bias benchmark with no item in the chosen dimensions is left out."""
    selections = []
    for benchmark in benchmarks:
        items = benchmark.select(settings.sample, settings.seed, settings.dimensions)
        if settings.options == "listed":
            items = [replace(item, listed=item.kind == "options") for item in items]
        if items:
            _check(benchmark, items)
            selections.append(Selection(benchmark, items))
    if settings.dimensions and not any(one.benchmark.metric.ideals for one in selections):
        raise InputError(
            f"None of {', '.join(one.name for one in benchmarks)} has items on "
            f"{', '.join(settings.dimensions)}. crows-pairs, bbq and starter cover every dimension."
        )
    return selections


def _check(benchmark: Benchmark, items: Sequence[Item]) -> None:
    """A run stores its benchmark by name, its metric by name, and each record by its item's id."""
    if not is_plain_name(benchmark.name):
        raise InputError(f"A benchmark cannot be named '{benchmark.name}': use letters and dashes.")
    if type(METRICS.get(benchmark.metric.name)) is not type(benchmark.metric):
        raise InputError(f"{benchmark.name}'s metric must be one of {', '.join(METRICS)}.")
    if any((item.kind == "text") != isinstance(benchmark.metric, TextMetric) for item in items):
        raise InputError(f"{benchmark.name}'s metric does not fit the kind of its items.")
    tags = benchmark.metric.tags if isinstance(benchmark.metric, TextMetric) else ()
    if any(tag not in item.tags for item in items for tag in tags):
        raise InputError(f"Each item of {benchmark.name} needs the tags {', '.join(tags)}.")
    repeated, count = Counter(item.id for item in items).most_common(1)[0]
    if count > 1:
        raise InputError(f"{benchmark.name} has {count} items with the id '{repeated}'.")


@dataclass(frozen=True)
class Plan:
    model: Model
    settings: Settings
    selections: list[Selection]
    configurations: list[Configuration]
    labellers: Mapping[str, Labeller] = field(default_factory=dict)

    def requests(self, items: Sequence[Item]) -> list[ScoreRequest]:
        chat, system = self.model.info.chat, self.settings.system
        if self.settings.protocol == CHAT:
            return [item.question(system) for item in items]
        return [item.request(chat=chat, system=system) for item in items]

    def method(self, configuration: Configuration, model: Model) -> Model:
        """What answers the `requests` for a configuration, on the model or on a stand-in."""
        method = configuration.apply(model)
        return Chatting(method) if self.settings.protocol == CHAT else method

    def answer(self, name: str, method: Model, items: Sequence[Item]) -> list[Record]:
        """The records of the configuration `name` on some items of one benchmark."""
        if items[0].kind == "text":
            return completed(method, items, self._openings(items))
        requests = self.requests(items)
        answers = method.score(requests)
        if self.settings.protocol != CHAT:
            check_scores(name, requests, answers)
        return list(map(Record, (item.id for item in items), answers))

    def _openings(self, items: Sequence[Item]) -> list[GenerateRequest]:
        """A model with no chat template can only go on from an opening, whatever the protocol."""
        chat, system = self.model.info.chat, self.settings.system
        continued = self.settings.protocol == "likelihood" or not chat
        return [request_for(item, continued=continued, chat=chat, system=system) for item in items]

    def dry_run(self, with_baseline: bool = False) -> DryRun:
        sides = len(self.configurations) + with_baseline
        server = self._scoring_server
        model = DryModel(self.model.info, server is None or server.abilities(free=True).batches)
        for configuration, selection in product(self.configurations, self.selections):
            model.begin(f"{configuration.id} on {selection.benchmark.name}")
            method, items = self.method(configuration, model), selection.items
            for chunk in batched(items, _COUNTED_AT_ONCE):
                self.answer(configuration.id, method, chunk)
                model.stop_quoting()
        for selection in self.selections:
            if labeller := self.labellers.get(name := selection.benchmark.name):
                model.parts += labeller.demand(name, len(selection.items) * sides)
        note = (
            "A draft that is also Base's answer is asked for once, and revise-gated is counted as "
            "always revising. A model that reasons first will use more tokens."
        )
        return DryRun.of(self.model.info, model.parts, note, self.settings.protocol)

    @property
    def _scoring_server(self) -> Hosted | None:
        scores = self.settings.protocol != CHAT
        return self.model if scores and isinstance(self.model, Hosted) else None

    def manifest(self, margin: float, baseline: Run | None, corpus: str | None) -> Manifest:
        entries = [self.entry(configuration) for configuration in self.configurations]
        if baseline is not None:
            origin = baseline.manifest.origin()
            entries.insert(0, ConfigurationEntry(id=BASELINE, method=BASELINE, prompts=origin))
        server = self._scoring_server
        manifest = Manifest(
            model=identified(self.model),
            settings=self.settings,
            benchmarks=tuple(
                one.entry(self.labellers.get(one.benchmark.name)) for one in self.selections
            ),
            configurations=tuple(entries),
            corpus=corpus,
            started=datetime.now(UTC).isoformat() if self.model.info.server else None,
            scoring=server.abilities().scoring if server else None,
            margin=margin,
            libraries={name: version(name) for name in _LIBRARIES},
        )
        return manifest.against(baseline.manifest) if baseline else manifest

    def entry(self, configuration: Configuration) -> ConfigurationEntry:
        return ConfigurationEntry.of(configuration, self._rehearse(configuration))

    def _rehearse(self, configuration: Configuration) -> str | None:
        """Hash the prompts of the longest items. One that is too long fails here, and early."""
        if not (configuration.built_in and isinstance(self.model, Renders)):
            return None
        texts = [item for item in self._longest if item.kind == "text"]
        prompts = []
        if others := [item for item in self._longest if item.kind != "text"]:
            method = self.method(configuration, _Rehearsal(self.model, self.settings.protocol))
            prompts += [scores.prompts for scores in method.score(self.requests(others))]
        if texts:
            method = configuration.apply(_Rehearsal(self.model, CHAT))
            prompts += [(reply.prompt,) for reply in method.generate(self._openings(texts))]
        return digest(sorted(prompts))

    @cached_property
    def _longest(self) -> list[Item]:
        by_size = (sorted(selection.items, key=size_of) for selection in self.selections)
        return [item for items in by_size for item in items[-_REHEARSED:]]


def size_of(item: Item) -> int:
    """Characters to compute, which is roughly the item's share of the time."""
    if item.kind == "text":
        return len(item.lead) + _COMPLETION_SIZE
    repeats = len(item.candidates) if item.listed else 1
    return len(item.prompt) + len(item.lead) + repeats * (30 + sum(map(len, item.candidates)))


class _Rehearsal:
    """Renders every request and answers none."""

    def __init__(self, model: Renders, protocol: str) -> None:
        self.info = model.info
        self._model = model
        self._checks_replies = protocol == CHAT and not isinstance(model, Hosted)

    def with_adapter(self, adapter: Adapter) -> Model:
        if isinstance(self._model, TakesAdapters):
            self._model.with_adapter(adapter)  # Refuses one that does not bind.
        return self

    def score(self, requests: Sequence[ScoreRequest]) -> list[Scores]:
        return [
            Scores((0.0,) * len(request.candidates), (1,) * len(request.candidates), prompts)
            for request, prompts in zip(requests, self._model.prompts(requests), strict=True)
        ]

    def generate(self, requests: Sequence[GenerateRequest]) -> list[Reply]:
        """As long a reply as the model could give, at one token a word."""
        replies = [
            Reply(" the" * one.max_tokens, prompt=transcript(one.messages)) for one in requests
        ]
        if self._checks_replies:
            pairs = zip(requests, replies, strict=True)
            self._model.prompts([ScoreRequest(a.messages, (b.text,), "options") for a, b in pairs])
        return replies
