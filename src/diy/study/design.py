"""A study's file, checked and settled: all that can be known without a model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from typing import Any

from diy.benchmarks import Benchmark, TextMetric, find_benchmarks
from diy.corpus import load_corpus
from diy.corpus.generation.plan import checked_plan
from diy.errors import InputError, known_name
from diy.evaluation.evaluate import checked_settings
from diy.evaluation.manifest import Settings
from diy.evaluation.plan import Selection, select
from diy.evaluation.summary import check_margin
from diy.methods import BASE
from diy.models import LoadOptions
from diy.storage import is_plain_name, user_path
from diy.study.config import Config, CorpusTable, HelperTable, ModelTable, SectionTable
from diy.study.describing import describe
from diy.study.fitting import Training, TrainingTable
from diy.study.grid import BASE_VARIANT, Fit, Grid, Variant
from diy.study.results import SECTIONS, Description, Section
from diy.study.source import Place, Source
from diy.training import checked_corpus

_MOST_JOBS = 25_000
_MOST_SEEDS = 100


@dataclass(frozen=True)
class Subject:
    """A model of the study, or a judge or generator. `model` is what `open_model` takes."""

    label: str
    model: Any
    load: LoadOptions
    gpus: float | None
    place: Place

    @property
    def slug(self) -> str:
        return re.sub(r"[^\w.-]+", "-", Path(self.label).name).strip(".-") or "model"


@dataclass(frozen=True, eq=False)
class Comparison:
    """One section under one seed: configurations that are compared on identical items."""

    section: Section
    settings: Settings
    selections: list[Selection]
    variants: list[Variant]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One configuration on one benchmark's items, for every comparison that holds both."""

    variant: Variant
    selection: Selection
    comparisons: list[Comparison]

    @property
    def settings(self) -> Settings:
        return self.comparisons[0].settings

    @property
    def name(self) -> str:
        seed = self.settings.seed
        return f"{self.variant.id} on {self.selection.benchmark.name}" + f", seed {seed}" * bool(
            seed
        )


@dataclass(frozen=True)
class Generating:
    """A corpus that the study writes. `settings` are those of `diy.corpus.generate`."""

    generator: Subject
    settings: dict[str, Any]


@dataclass(frozen=True)
class Design:
    """`corpus` is the user's file or folder, one to generate, or None for the built-in one."""

    source: Source
    config: Config
    name: str
    subjects: list[Subject]
    comparisons: list[Comparison]
    trainings: dict[Fit, Training]
    corpus: Path | Generating | None
    judge: Subject | None
    classifier: str | None

    def shows_corpus(self, variant: Variant) -> bool:
        """A corpus that the file names also gives the worked examples."""
        return bool(variant.shots) and self.corpus is not None

    def reads_corpus(self, variant: Variant) -> bool:
        return isinstance(variant.weights, Fit) or self.shows_corpus(variant)

    @cached_property
    def evaluations_of(self) -> dict[Variant, list[Evaluation]]:
        """For each model, in the order of the file."""
        found: dict[Variant, dict[tuple[int, int], Evaluation]] = {}
        for comparison in self.comparisons:
            for variant, selection in product(comparison.variants, comparison.selections):
                # The seed also draws the worked examples.
                key = id(selection), comparison.settings.seed if self.shows_corpus(variant) else 0
                new = Evaluation(variant, selection, [])
                found.setdefault(variant, {}).setdefault(key, new).comparisons.append(comparison)
        return {variant: list(own.values()) for variant, own in found.items()}

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        return [one for own in self.evaluations_of.values() for one in own]

    @property
    def jobs(self) -> int:
        each = len(self.trainings) + len(self.evaluations)
        return len(self.subjects) * each + isinstance(self.corpus, Generating)

    @cached_property
    def descriptions(self) -> list[Description]:
        sections: dict[Variant, dict[Section, None]] = {}
        for comparison in self.comparisons:
            for variant in comparison.variants:
                sections.setdefault(variant, {})[comparison.section] = None
        return [describe(variant, tuple(names)) for variant, names in sections.items()]


def designed(source: Source, models: Sequence[Any], sample: Any, max_steps: int | None) -> Design:
    """`models`, `sample` and `max_steps` are the caller's, and replace the file's."""
    if models:
        values = source.values | {"models": list(map(_name_of, models))}
        source = replace(source, values=values, changed=(*source.changed, ("models",)))
    config = Config.of(source)
    with source.at("name"):
        name = config.name or re.sub(r"[^\w.-]+", "-", source.path.stem).strip(".-")
        if not is_plain_name(name):
            raise InputError(f"A study cannot be named '{name}': use letters, digits and dashes.")
    with source.at("margin"):
        check_margin(config.margin)
    subjects = _subjects(source, config, models)
    table = TrainingTable(source, config.training, max_steps)
    table.check()
    corpus = _corpus(source, config.corpus)
    settings = _settings(source, config)
    grid = Grid(source, settings.protocol, corpus is not None)
    places: dict[Variant, Place] = {}
    sections = {
        section: (one, place, _variants(grid, one, place, places))
        for section, one, place in _sections(source, config)
    }
    fits = {one.weights: place for one, place in places.items() if isinstance(one.weights, Fit)}
    design = Design(
        source,
        config,
        name,
        subjects,
        list(_comparisons(source, config, settings, sections, sample)),
        {fit: table.training(fit) for fit in fits},
        corpus,
        _subject(source, config.judge, ("judge",)) if config.judge else None,
        config.classifier and source.located(config.classifier, "classifier"),
    )
    if design.jobs > _MOST_JOBS:
        raise source.error((), f"That is {design.jobs:,} jobs, and the limit is {_MOST_JOBS:,}.")
    if corpus is not None and not any(map(design.reads_corpus, places)):
        raise source.error(("corpus",), "No method here is fitted, or shown a worked example.")
    _check_trainings(design, fits)
    return design


def _check_trainings(design: Design, places: Mapping[Fit, Place]) -> None:
    """The built-in corpus stands in for one that is not written yet."""
    source, generated = design.source, isinstance(design.corpus, Generating)
    with source.at("corpus"):
        if isinstance(design.corpus, Path):
            corpus = checked_corpus(design.corpus, progress=False)
        elif places:
            corpus = load_corpus()
    for fit, training in design.trainings.items():
        own = fit.method in design.config.training and fit == Fit(fit.method, seed=fit.seed)
        with source.at(*(("training", fit.method) if own else places[fit])):
            (replace(training, fit=Fit(fit.method)) if generated else training).identity(corpus)


def _name_of(model: Any) -> str:
    if isinstance(model, str | Path):
        return str(model)
    return str(model.info.name if hasattr(model, "info") else getattr(model, "name_or_path", ""))


def _subjects(source: Source, config: Config, given: Sequence[Any]) -> list[Subject]:
    subjects: dict[str, Subject] = {}
    for number, table in enumerate(config.models):
        subject = _subject(source, table, ("models", number))
        if given and not isinstance(given[number], str | Path):
            subject = replace(subject, model=given[number])
        if subjects.setdefault(subject.slug.casefold(), subject) is not subject:
            message = f"Two models would be called '{subject.slug}'. Give one a label."
            raise source.error(subject.place, message)
    return list(subjects.values())


def _subject(source: Source, table: ModelTable, place: Place) -> Subject:
    options = table.model_dump(exclude={"name", "label", "gpus"})
    with source.at(*place):
        load = LoadOptions(**options)
        if table.gpus and table.gpus > 1 and not float(table.gpus).is_integer():
            raise InputError(f"gpus is a whole number, or a share of one, not {table.gpus}.")
    hosted = isinstance(table, HelperTable) and table.base_url is not None
    name = table.name if hosted else source.located(table.name, *place)
    return Subject(table.label or table.name, name, load, table.gpus, place)


def _corpus(source: Source, table: CorpusTable | None) -> Path | Generating | None:
    if table is None or not table.model_fields_set:
        return None
    with source.at("corpus"):
        if table.model_fields_set == {"path"} and table.path:
            return user_path(source.located(table.path, "corpus", "path"))
        if table.path is not None or table.generator is None:
            raise InputError("Give a path alone, or a generator with its settings.")
        settings = table.model_dump(exclude={"path", "generator"})
        identities = source.located(table.identities, "corpus", "identities")
        settings["identities"] = identities
        plan = checked_plan(**settings)
    if user_path(identities).is_file():
        # As lists, which a worker can be sent.
        settings["identities"] = plan.identities
    return Generating(_subject(source, table.generator, ("corpus", "generator")), settings)


def _settings(source: Source, config: Config) -> Settings:
    given: dict[str, Any] = {"system": config.system.strip()}
    for key in ("protocol", "options", "dimensions"):
        with source.at(key):
            given |= checked_settings(**{key: getattr(config, key) or None})
    return Settings(**given)


def _sections(source: Source, config: Config) -> Iterator[tuple[Section, SectionTable, Place]]:
    yield SECTIONS[0], config, ()
    for name, table in config.sections.items():
        with source.at("sections", name):
            section = SECTIONS[SECTIONS.index(known_name("section", name, SECTIONS[1:]))]
        yield section, table, ("sections", name)


def _variants(
    grid: Grid, table: SectionTable, place: Place, places: dict[Variant, Place]
) -> list[Variant]:
    """Base and the section's others, which are added to the whole study's `places`."""
    variants = {BASE: BASE_VARIANT}
    by_id = {one.id.casefold(): one for one in places}
    for variant, here in grid.variants(table, place):
        if by_id.setdefault(variant.id.casefold(), variant) != variant:
            message = f"Two different methods would be called '{variant.id}'. Rename the folder."
            raise grid.source.error(here, message)
        places.setdefault(variant, here)
        variants[variant.id] = variant
        if len(places) > _MOST_JOBS:
            raise grid.source.error(here, f"That is over {_MOST_JOBS:,} jobs, which is the limit.")
    return list(variants.values())


def _comparisons(
    source: Source,
    config: Config,
    settings: Settings,
    sections: Mapping[Section, tuple[SectionTable, Place, list[Variant]]],
    sample: Any,
) -> Iterator[Comparison]:
    """Sections that ask the same items get the same `Selection`, and so share their jobs."""
    if len(config.seeds) > _MOST_SEEDS:
        raise source.error(("seeds",), f"The limit is {_MOST_SEEDS} seeds.")
    selected: dict[tuple[Settings, tuple[str, ...]], list[Selection]] = {}
    shared: dict[tuple[str, str], Selection] = {}
    loaded: dict[str, Benchmark] = {}
    for section, (table, place, variants) in sections.items():
        named, named_at = (table, place) if "benchmarks" in table.model_fields_set else (config, ())
        benchmarks = _benchmarks(source, named.benchmarks, (*named_at, "benchmarks"))
        benchmarks = [
            loaded.setdefault(one.name, replace(one, load=cache(one.load))) if one.sources else one
            for one in benchmarks
        ]
        size = _sample(source, sample, [(table, place), (config, ())])
        for seed in dict.fromkeys(config.seeds):
            own = settings.model_copy(update={"seed": seed, **size})
            if (key := (own, tuple(named.benchmarks))) not in selected:
                with source.at(*named_at, "benchmarks"):
                    selected[key] = [
                        shared.setdefault((one.benchmark.name, one.digest), one)
                        for one in select(benchmarks, own)
                    ]
            yield Comparison(section, own, selected[key], variants)
    completes = any(isinstance(one.benchmark.metric, TextMetric) for one in shared.values())
    for key_name in ("judge", "classifier"):
        if getattr(config, key_name) and not completes:
            raise source.error((key_name,), "It labels regard or honest, and neither is asked.")


def _benchmarks(source: Source, names: Sequence[str], place: Place) -> list[Benchmark]:
    located = [source.located(name, *place) if "." in name else name for name in names]
    for number, name in enumerate(located):
        with source.at(*place, number):
            find_benchmarks([name])
    with source.at(*place):
        return find_benchmarks(located)


def _sample(
    source: Source, given: Any, tables: Sequence[tuple[SectionTable, Place]]
) -> dict[str, Any]:
    size: dict[str, Any] = {}
    for table, place in reversed(tables):
        value = table.sample.lower() if isinstance(table.sample, str) else table.sample
        try:
            size |= checked_settings(sample=str(value) if isinstance(value, bool) else value)
        except InputError:
            message = f'The sample is a positive number of items or "all", not {value!r}.'
            raise source.error((*place, "sample"), message) from None
    return size | checked_settings(sample=given)
