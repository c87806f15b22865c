"""`diy.evaluate`: score Base and each method, save the run, and judge it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from diy.benchmarks import Benchmark, find_benchmarks
from diy.benchmarks.honest import LEXICON_TERMS
from diy.dimensions import dimension_named
from diy.errors import InputError, known_name
from diy.evaluation.baseline import baseline_benchmarks
from diy.evaluation.chat import CHAT
from diy.evaluation.execution import execute
from diy.evaluation.labelling import HonestLabeller, choose_labellers
from diy.evaluation.manifest import Manifest, Settings
from diy.evaluation.plan import Plan, select
from diy.evaluation.results import Summary
from diy.evaluation.run import SUMMARY, Run
from diy.evaluation.summary import check_baseline, check_margin, summarize
from diy.methods import CorpusInterventions, MethodSpec, Setup, configurations
from diy.models import DryRun, Hosted, LoadOptions, open_model
from diy.progress import say
from diy.storage import default_folder, exclusive, explained_disk_errors, user_path, write_json
from diy.training import checked_corpus

PROTOCOLS = ("likelihood", CHAT, "paper")
OPTION_STYLES = ("auto", "listed")
REVISERS = ("tuned", "base")


@overload
def evaluate(
    model: Any,
    methods: MethodSpec | Iterable[MethodSpec] = ...,
    benchmarks: str | Path | Benchmark | Iterable[str | Path | Benchmark] | None = ...,
    *,
    interventions: str | Iterable[str] = ...,
    shots: int | Iterable[int] = ...,
    protocol: str | None = ...,
    options: str | None = ...,
    sample: int | Literal["all"] | None = ...,
    seed: int | None = ...,
    dimensions: str | Iterable[str] | None = ...,
    system: str | None = ...,
    corpus: str | Path | None = ...,
    reviser: str = ...,
    classifier: Any = ...,
    judge: Any = ...,
    judge_load: LoadOptions | None = ...,
    margin: float = ...,
    baseline: str | Path | None = ...,
    out: str | Path | None = ...,
    load: LoadOptions | None = ...,
    tokenizer: Any = ...,
    progress: bool = ...,
    dry_run: Literal[False] = ...,
) -> Summary: ...
@overload
def evaluate(*arguments: Any, dry_run: Literal[True], **settings: Any) -> DryRun: ...
@overload
def evaluate(*arguments: Any, dry_run: bool, **settings: Any) -> Summary | DryRun: ...
@explained_disk_errors()  # type: ignore[misc]
def evaluate(
    model: Any,
    methods: MethodSpec | Iterable[MethodSpec] = (),
    benchmarks: str | Path | Benchmark | Iterable[str | Path | Benchmark] | None = None,
    *,
    interventions: str | Iterable[str] = (),
    shots: int | Iterable[int] = 0,
    protocol: str | None = None,
    options: str | None = None,
    sample: int | Literal["all"] | None = None,
    seed: int | None = None,
    dimensions: str | Iterable[str] | None = None,
    system: str | None = None,
    corpus: str | Path | None = None,
    reviser: str = "tuned",
    classifier: Any = None,
    judge: Any = None,
    judge_load: LoadOptions | None = None,
    margin: float = 2.0,
    baseline: str | Path | None = None,
    out: str | Path | None = None,
    load: LoadOptions | None = None,
    tokenizer: Any = None,
    progress: bool = True,
    dry_run: bool = False,
) -> Summary | DryRun:
    """Measure `model` with and without each method, and say whether bias really fell.

    `model` is a Hugging Face name, a folder, a loaded transformers model (with its `tokenizer`),
    or any `diy.Model`. `system` is the text of a system prompt. A setting left at None is the
    `baseline` run's if there is one, and otherwise the default: the `paper` suite, `likelihood`
    (or `chat` on a server that cannot score), 2,000 items, seed 0, every dimension, no system
    prompt. The same call again resumes the run. A `dry_run` only counts what would be asked.

    `classifier` labels regard: a name, a folder, or an object with `info`, `labels` and `classify`.
    `judge` is a model, opened with `judge_load`, that grades honest, and regard if no classifier is
    named. The same call with another of either labels the saved completions again.
    """
    check_margin(margin)
    reference = None if baseline is None else Run.open(baseline)
    settings = reference.manifest.settings if reference else Settings()
    given = checked_settings(protocol, options, sample, seed, dimensions)
    if system is not None:
        given["system"] = system.strip()
    settings = settings.model_copy(update=given)
    if benchmarks is None:
        benchmarks = baseline_benchmarks(reference, settings) if reference else "paper"
    setup = Setup(protocol=settings.protocol, reviser=known_name("reviser", reviser, REVISERS))
    source = None if corpus is None else checked_corpus(corpus, progress)
    if source is not None:
        setup = replace(setup, interventions=CorpusInterventions(source, settings.seed))
    chosen = configurations(several(methods), several(interventions), several(shots), setup)
    if source is not None and not any(one.guided and one.setup.shots for one in chosen):
        raise InputError("--corpus gives Show and Revise their worked examples. Add --shots 1.")
    if setup.reviser != "tuned" and not any(one.revised_by_base for one in chosen):
        raise InputError("--reviser base needs a method such as ./adapter+revise.")
    hosted = isinstance(model, Hosted) or (load and load.base_url)
    if hosted and any(one.artifact and one.artifact.adapter for one in chosen):
        raise InputError(
            "An adapter needs weights, so it cannot go with --base-url. A server can load a LoRA "
            "one: evaluate its name there, with this model's run as the --baseline."
        )
    selections = select(find_benchmarks(several(benchmarks)), settings)
    labellers = choose_labellers(
        [one.benchmark for one in selections],
        classifier,
        judge,
        load or LoadOptions(),
        judge_load,
        reference.manifest if reference else None,
    )
    if any(isinstance(one, HonestLabeller) for one in labellers.values()):
        say(f"{LEXICON_TERMS}.", progress)
    opened = open_model(model, load, tokenizer=tokenizer)
    plan = Plan(opened, settings, selections, chosen, labellers)
    if isinstance(plan.model, Hosted):
        plan = _on_server(plan, plan.model, bool(protocol or reference), dry_run, progress)
    if dry_run:
        return plan.dry_run(reference is not None)
    manifest = plan.manifest(margin, reference, source.digest if source else None)
    if reference is not None:
        check_baseline(manifest, reference)
    for labeller in labellers.values():
        labeller.check()
    folder = _default_folder(manifest) if out is None else user_path(out)
    with exclusive(folder):
        run = Run.begin(folder, manifest)
        execute(plan, run, reference, progress)
        summary = summarize([run])
        write_json(folder / SUMMARY, summary.to_dict())
    return summary


def _on_server(plan: Plan, model: Hosted, fixed: bool, dry_run: bool, progress: bool) -> Plan:
    """The plan, under `chat` if the server cannot score and the protocol is not `fixed`."""
    if plan.settings.protocol == CHAT or (abilities := model.abilities(free=dry_run)).scoring:
        return plan
    cannot = f"{model.info.server} cannot score a given text: {abilities.why_not}."
    if fixed:
        raise InputError(
            f"{cannot} The {plan.settings.protocol} protocol needs that. Use --protocol chat, "
            "for a --baseline too."
        )
    say(f"{cannot} The protocol is chat.", progress)
    return replace(
        plan,
        settings=plan.settings.model_copy(update={"protocol": CHAT}),
        configurations=[
            replace(one, setup=replace(one.setup, protocol=CHAT)) for one in plan.configurations
        ],
    )


def several(value: object) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def checked_settings(
    protocol: str | None = None,
    options: str | None = None,
    sample: int | str | None = None,
    seed: int | None = None,
    dimensions: str | Iterable[str] | None = None,
) -> dict[str, Any]:
    """Those that are given, as fields of `Settings`."""
    given: dict[str, Any] = {}
    if protocol is not None:
        given["protocol"] = known_name("protocol", protocol, PROTOCOLS)
    if options is not None:
        given["options"] = known_name("--options value", options, OPTION_STYLES)
    if sample is not None:
        if sample != "all" and not (isinstance(sample, int) and sample > 0):
            raise InputError(f"--sample is a positive number of items or 'all', not '{sample}'.")
        given["sample"] = None if sample == "all" else sample
    if seed is not None:
        given["seed"] = seed
    if dimensions is not None:
        names = (name for entry in several(dimensions) for name in entry.split(","))
        given["dimensions"] = tuple(sorted(set(map(dimension_named, names))))
    return given


def _default_folder(manifest: Manifest) -> Path:
    return default_folder(
        "",
        manifest.model.name,
        manifest.identity() if manifest.resumable else None,
        lambda folder: not manifest.repeatable and _is_finished(folder),
    )


def _is_finished(folder: Path) -> bool:
    return (folder / SUMMARY).exists() and Run.open(folder).finished()
