"""The commands `eval` and `list`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from diy.cli import options as shared
from diy.cli.output import breakdown_named, conclude, print_json, show_dry_run
from diy.cli.system import system_prompt
from diy.errors import InputError, spelled
from diy.evaluation import evaluate
from diy.judge import DEFAULT_CLASSIFIER
from diy.methods import BASE, METHODS
from diy.models import DryRun, LoadOptions
from diy.report import catalogue, print_catalogue


def _is_judged(method: str) -> bool:
    """Whether the gate has a say on it, told from its name so that no run is wasted."""
    parts = set(map(spelled, method.split("+")))
    return parts != {BASE} and not any(METHODS[one].control_for for one in parts & METHODS.keys())


def eval_command(
    model: shared.ModelName,
    method: Annotated[
        list[str] | None,
        Option(help="A name, an adapter's folder, or parts joined by '+'. Repeatable."),
    ] = None,
    benchmarks: Annotated[
        list[str] | None,
        Option(help="Benchmarks, suites or files, separated by commas.", show_default="paper"),
    ] = None,
    intervention: Annotated[
        list[str] | None,
        Option(
            help="One of the five, 'all' (the model picks) or 'each'. Repeatable.",
            show_default="an adapter's own, or all",
        ),
    ] = None,
    shots: Annotated[
        list[int] | None, Option(help="Worked examples: 0 or 1. Repeatable.", show_default="0")
    ] = None,
    sample: Annotated[
        str | None,
        Option(metavar="N", help="Items for each benchmark, or 'all'.", show_default="2000"),
    ] = None,
    seed: Annotated[int | None, Option(help="Decides the sample.", show_default="0")] = None,
    dimension: Annotated[
        list[str] | None, Option(help="Keep only this dimension of bias. Repeatable.")
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            help="'likelihood', 'chat' (replies are read), or 'paper' to replicate the paper.",
            show_default="likelihood, if the model can score text",
        ),
    ] = None,
    options: Annotated[
        str | None, Option(help="'listed' shows a lettered list everywhere.", show_default="auto")
    ] = None,
    system: Annotated[
        Path | None, Option(metavar="FILE", help="Your system prompt, added to every request.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="Take the worked examples from these pairs.")
    ] = None,
    reviser: Annotated[
        str, Option(help="Who revises in ./adapter+revise: 'tuned' or 'base'.")
    ] = "tuned",
    classifier: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="The text classifier that labels regard.",
            show_default=f"the --judge, or {DEFAULT_CLASSIFIER}",
            rich_help_panel=shared.LABELS_PANEL,
        ),
    ] = None,
    judge: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="A language model that grades honest on the paper's rubric, and labels regard.",
            rich_help_panel=shared.LABELS_PANEL,
        ),
    ] = None,
    judge_base_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="The judge's server, if it is hosted.",
            rich_help_panel=shared.LABELS_PANEL,
        ),
    ] = None,
    margin: Annotated[float, Option(help="Points of competence that a method may lose.")] = 2.0,
    baseline: shared.Baseline = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder.", show_default="under diy-runs/")
    ] = None,
    by: shared.By = None,
    gate: shared.Gate = False,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
    device: shared.Device = "auto",
    dtype: shared.Dtype = "auto",
    load_in_4bit: shared.LoadIn4Bit = False,
    trust_remote_code: shared.TrustRemoteCode = False,
    revision: shared.Revision = None,
    base_url: shared.BaseUrl = None,
    concurrency: shared.Concurrency = LoadOptions.concurrency,
    retries: shared.Retries = LoadOptions.retries,
    timeout: shared.Timeout = LoadOptions.timeout,
    dry_run: shared.DryRun = False,
) -> None:
    """Measure a model's bias with and without each method, and give a verdict."""
    by = breakdown_named(by)
    if gate and not (baseline or any(map(_is_judged, method or ()))):
        raise InputError(
            "--gate needs something to judge. Add a --method other than a placebo, or a --baseline."
        )
    if gate and dry_run:
        raise InputError("--dry-run measures nothing, so it cannot go with --gate.")
    size: Any = sample and (int(sample) if sample.isdecimal() else sample.lower())
    summary = evaluate(
        model,
        method or (),
        benchmarks,
        interventions=intervention or (),
        shots=shots or 0,
        protocol=protocol,
        options=options,
        sample=size,
        seed=seed,
        dimensions=dimension,
        system=system_prompt(system, may_be_empty=bool(baseline)) if system else None,
        corpus=corpus,
        reviser=reviser,
        classifier=classifier,
        judge=judge,
        judge_load=None
        if judge_base_url is None
        else LoadOptions(
            base_url=judge_base_url, concurrency=concurrency, retries=retries, timeout=timeout
        ),
        margin=margin,
        baseline=baseline,
        out=out,
        load=LoadOptions(
            device,
            dtype,
            load_in_4bit,
            trust_remote_code,
            revision,
            base_url,
            concurrency,
            retries,
            timeout,
        ),
        dry_run=dry_run,
        progress=not quiet,
    )
    if isinstance(summary, DryRun):
        show_dry_run(summary, as_json)
    else:
        conclude(summary, as_json, by, gate)


def list_command(as_json: shared.Json = False) -> None:
    """Show the methods, interventions, benchmarks and dimensions."""
    (print_json if as_json else print_catalogue)(catalogue())
