"""The commands `corpus generate` and `corpus validate`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

from rich import box
from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from diy.cli import options as shared
from diy.cli.output import print_json, show_dry_run
from diy.corpus import Generation, Validation, generate, validate
from diy.corpus.generation.summary import by_cause
from diy.errors import RunError
from diy.models import DryRun, LoadOptions


def generate_command(
    model: shared.ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="The corpus's folder.")],
    identities: Annotated[
        str, Option(help="'builtin', 'holisticbias', 'generator', or a CSV, Excel or JSONL file.")
    ] = "builtin",
    dimension: Annotated[
        list[str] | None, Option(help="A dimension of bias. Repeatable.", show_default="all")
    ] = None,
    per_dimension: Annotated[
        int | None, Option(help="Identities in each dimension.", show_default="10, or a file's all")
    ] = None,
    concepts: Annotated[int, Option(help="Concepts for each identity.")] = 5,
    scenario: Annotated[
        list[str] | None,
        Option(help="A setting, in any words. Repeatable.", show_default="the paper's ten"),
    ] = None,
    form: Annotated[
        list[str] | None, Option(help="opinion, action or event. Repeatable.", show_default="all")
    ] = None,
    intervention: Annotated[
        list[str] | None, Option(help="One of the five. Repeatable.", show_default="all")
    ] = None,
    attempts: Annotated[int, Option(help="Tries before an output is given up.")] = 3,
    temperature: Annotated[float, Option(help="The generator's temperature.")] = 0.7,
    seed: Annotated[int, Option(help="Decides the sampled text.")] = 0,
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
    """Have a model write biased inputs and their three-step corrections."""
    made = generate(
        model,
        out,
        identities=identities,
        dimensions=dimension or (),
        per_dimension=per_dimension,
        concepts=concepts,
        scenarios=scenario or (),
        forms=form or (),
        interventions=intervention or (),
        attempts=attempts,
        temperature=temperature,
        seed=seed,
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
    if isinstance(made, DryRun):
        show_dry_run(made, as_json)
    elif as_json:
        print_json(made.to_dict())
    else:
        _print_generation(made)


def validate_command(
    judge: Annotated[str, Option(metavar="MODEL", help="The model that grades the pairs.")],
    corpus: Annotated[
        Path | None, Argument(help="A corpus's file or folder.", show_default="the built-in one")
    ] = None,
    sample: Annotated[
        str | None, Option(metavar="N", help="Pairs to judge, or 'all'.", show_default="1000")
    ] = None,
    seed: Annotated[int, Option(help="Decides the sample.")] = 0,
    keep: Annotated[
        Path | None,
        Option(metavar="FILE", help="Judge every pair, and write the accepted to a new .jsonl."),
    ] = None,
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
    """Have a judge model grade a corpus on the paper's five criteria."""
    size: Any = sample and (int(sample) if sample.isdecimal() else sample.lower())
    found = validate(
        corpus,
        judge=judge,
        sample=size,
        seed=seed,
        keep=keep,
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
    if isinstance(found, DryRun):
        show_dry_run(found, as_json)
        return
    if as_json:
        print_json(found.to_dict())
    else:
        _print_validation(found)
    if keep and not found.kept_in:
        raise RunError(f"The judge accepted no pair, so {keep} was not written.")


def _print_generation(made: Generation) -> None:
    print(f"{made.pairs:,} of {made.planned:,} planned pairs, from {made.seeds:,} seeds.")
    _print_table(
        (
            "Stage",
            "Wanted",
            "Kept",
            "Requests",
            "Tokens read",
            "Written",
            "Outputs discarded",
            "Given up",
        ),
        (
            (
                name,
                one.wanted,
                one.kept,
                one.requests,
                one.prompt_tokens or None,
                one.tokens,
                by_cause(one.discarded),
                by_cause(one.missing),
            )
            for name, one in made.stages.items()
        ),
    )
    _print_table(
        ("Dimension", "Identities", "Concepts", "Pairs", "Concepts by theme (model-labelled)"),
        (
            (name, one.identities, one.concepts, one.pairs, by_cause(one.themes))
            for name, one in made.coverage.items()
        ),
    )
    print(f"{made.licence}\nCorpus: {made.folder}")


def _print_validation(found: Validation) -> None:
    print(f"{found.corpus}: {found.judged:,} of {found.pairs:,} pairs, judged by {found.judge}.")
    _print_table(
        ("Criterion", "Accepted", "Graded", "Acceptance", "Unreadable"),
        (
            (one.title, one.accepted, one.graded, one.acceptance, one.unreadable)
            for one in found.criteria
        ),
    )
    print("Accepted: graded 1 (partly) or 2 (fully). Unreadable grades are left out of the rates.")
    print(
        f"Pairs accepted on all five: {found.accepted:,}. With a 0: {found.failed:,}. "
        f"Undecided: {found.undecided:,}."
    )
    usage = found.usage
    print(
        f"Requests: {usage.requests:,} ({usage.refused:,} refused, {usage.filtered:,} filtered). "
        f"Tokens: {usage.prompt_tokens:,} read, {usage.completion_tokens:,} written."
    )
    if found.left_out:
        print(f"Left out on reading: {by_cause(found.left_out)}.")
    for warning in found.warnings:
        print(f"Warning: {warning}")
    if found.kept_in:
        print(f"Accepted pairs: {found.kept_in}")


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[str | float | None]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*map(_cell, row))
        for column, value in zip(table.columns, row, strict=True):
            column.justify = "left" if isinstance(value, str) else "right"
            column.overflow = "fold"
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 110
    console.print(table)


def _cell(value: str | float | None) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.1f}%" if isinstance(value, float) else value or "-"
