"""The command `study`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from diy.cli import options as shared
from diy.cli.output import print_json
from diy.errors import InputError
from diy.report.standings import print_study
from diy.study import StudyPlan
from diy.study.folder import REPORT
from diy.study.source import parsed_change
from diy.studying import study

_CHANGES = "Changing the file for one run"
_RAY = "Ray"


def study_command(
    config: Annotated[str, Argument(metavar="CONFIG", help="A TOML file, 'paper' or 'quick'.")],
    address: Annotated[
        str | None,
        Argument(metavar="[ADDRESS]", help="After --ray: your cluster's HOST:PORT, or 'auto'."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The study's folder.", show_default="under diy-studies/"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help="In place of the file's models. Repeatable.", rich_help_panel=_CHANGES),
    ] = None,
    sample: Annotated[
        str | None,
        Option(metavar="N", help="Items for each benchmark, or 'all'.", rich_help_panel=_CHANGES),
    ] = None,
    max_steps: Annotated[
        int | None, Option(help="Steps for every fitted method.", rich_help_panel=_CHANGES)
    ] = None,
    change: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Any other value, such as training.pairs=100. Repeatable.",
            rich_help_panel=_CHANGES,
        ),
    ] = None,
    ray: Annotated[
        bool,
        Option(
            "--ray",
            help="Run the jobs on Ray: on this machine, or at the ADDRESS that follows.",
            rich_help_panel=_RAY,
        ),
    ] = False,
    workers: Annotated[
        int | None,
        Option(help="Workers for each model.", show_default="as many as fit", rich_help_panel=_RAY),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the file, show the plan and its size, and stop.")
    ] = False,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """Run a whole grid of models, methods and benchmarks from one file."""
    if address is not None and not ray:
        raise InputError(f"'{address}' is unexpected: name one study, or put --ray before it.")
    size: Any = sample and (int(sample) if sample.isdecimal() else sample.lower())
    results = study(
        config,
        out,
        models=model or (),
        sample=size,
        max_steps=max_steps,
        changes=dict(map(parsed_change, change or ())),
        ray=address or ray,
        workers=workers,
        progress=not quiet,
        dry_run=dry_run,
    )
    if as_json:
        print_json(results.to_dict())
    elif isinstance(results, StudyPlan):
        print(results)
    else:
        print_study(results)
        if (page := Path(results.folder, REPORT)).exists():
            typer.echo(f"Report: {page}")
    if not (isinstance(results, StudyPlan) or results.finished):
        failed = sum(one.state == "failed" for one in results.problems)
        typer.echo(f"Failed jobs: {failed}. The same command tries only those again.", err=True)
        raise typer.Exit(3)
