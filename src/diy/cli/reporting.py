"""The command `report`."""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from diy.audit import AuditSummary, is_audit
from diy.cli import options as shared
from diy.cli.auditing import conclude_audit
from diy.cli.output import breakdown_named, conclude, print_json
from diy.errors import InputError
from diy.evaluation import Summary
from diy.report import report
from diy.report.destinations import PAGE, page_path
from diy.report.standings import print_study
from diy.storage import user_path
from diy.study import is_study


def report_command(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Folders of saved runs, or of one study or audit."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The HTML page.", show_default=f"{PAGE} in the first folder"),
    ] = None,
    no_page: Annotated[bool, Option("--no-page", help="Write no HTML page.")] = False,
    export: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Also save figures as SVG and PDF, and tables as CSV, Markdown and LaTeX.",
        ),
    ] = None,
    baseline: shared.Baseline = None,
    margin: Annotated[
        float | None,
        Option(help="Points of competence that a method may lose.", show_default="the run's"),
    ] = None,
    by: shared.By = None,
    gate: shared.Gate = False,
    as_json: shared.Json = False,
) -> None:
    """Recompute the tables and verdicts of saved runs, with no model, and write an HTML page."""
    by = breakdown_named(by)
    if is_audit(runs[0]) and by not in (None, "dimension"):
        raise InputError("An audit's figures are by dimension, and have no other --by.")
    if is_study(runs[0]) and (gate or by):
        raise InputError(
            f"--gate and --by are for a run. Name one of those under {runs[0] / 'runs'}."
        )
    if out and no_page:
        raise InputError("--out names the page, so it cannot go with --no-page.")
    page = page_path(out) if out else None if no_page else _beside_records(runs[0])
    found = report(*runs, baseline=baseline, margin=margin, out=page, export=export)
    if not (page or no_page):
        typer.echo(f"No page: {runs[0] / PAGE} cannot be written. Give --out FILE.", err=True)
    try:
        if isinstance(found, AuditSummary):
            conclude_audit(found, as_json, gate)
        elif isinstance(found, Summary):
            conclude(found, as_json, by, gate)
        elif as_json:
            print_json(found.to_dict())
        else:
            print_study(found)
    finally:
        # Last, where it is seen, and also when the gate fails.
        for what, path in (("Page", page), ("Figures and tables", export)):
            if path and not as_json:
                typer.echo(f"{what}: {path}")


def _beside_records(folder: Path) -> Path | None:
    """A page that nobody asked for by name must not stop the report."""
    try:
        return page_path(folder / PAGE) if os.access(user_path(folder), os.W_OK) else None
    except InputError:
        return None
