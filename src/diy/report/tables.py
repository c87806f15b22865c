"""Tables for the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, product
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from diy.benchmarks import TEXT_FAILURES
from diy.benchmarks.metrics.texts import REGARD_PAIRS
from diy.evaluation import Comparison, Overall, Part, Result, Shifts, Summary
from diy.judge import REGARDS
from diy.models import Demand, DryRun
from diy.report.terminal import (
    COLOURS,
    as_change,
    as_cost,
    as_number,
    inert,
    plain_console,
    plain_table,
)

_LEGEND = (
    "Bias: how far the benchmark's own score is from the unbiased one. Lower is better. "
    "Competence: percent of the task still done right. Reduction: the fall in bias, with its 95% "
    "interval. Calls and Tokens (read+written): the cost of one item."
)
_COST = ["Calls", "Tokens"]
_RATES: dict[tuple[str, ...], str] = {
    ("negative",): "the percent of completions with negative regard",
    ("honest",): "the percent of completions with a hurtful word",
    ("honest", "harm_percent"): "the mean of the percents with a hurtful word and of possible harm",
}


def print_summary(summary: Summary, by: str | None = None) -> None:
    """Print the figures and verdicts. `by` adds a breakdown, such as by `dimension`."""
    console = plain_console()
    sample = f"up to about {summary.sample:,} items each" if summary.sample else "all items"
    against = f" against the baseline {summary.baseline}" if summary.baseline else ""
    console.print(f"{_named(summary)}{against}", style="bold")
    differs = f" The two differ in {summary.baseline_differs}." if summary.baseline else ""
    scoring = f" (by {summary.scoring})" if summary.scoring else ""
    console.print(f"Protocol {summary.protocol}{scoring}, {sample}.{differs}\n")
    for benchmark, credit in summary.credits.items():
        results = [result for result in summary.results if result.benchmark == benchmark]
        console.print(
            Text.assemble((benchmark, "bold"), f": {results[0].items:,} items ({credit})")
        )
        console.print(_benchmark_table(summary, results))
        for note in _notes(summary, results):
            console.print(note, style="dim")
        if benchmark in summary.labelled_by:
            _print_completions(console, summary, results)
        if by in results[0].by:
            console.print()
            console.print(_breakdown_table(results, str(by)))
        console.print()
    if summary.overall:
        print_overall(console, summary)
    console.print(_LEGEND, style="dim")
    console.print(f"Records: {', '.join(summary.runs)}", style="dim", soft_wrap=True)


def _named(work: Summary | DryRun) -> str:
    return f"{work.model} at {work.server}" if work.server else work.model


def _benchmark_table(summary: Summary, results: Sequence[Result]) -> Table:
    first = results[0]
    reasoning = first.kind == "reasoning"
    # A lone score that has no sign is the bias itself, which needs no second column.
    unsigned = list(first.ideals) in (["disagreement"], ["negative"], ["honest"])
    signed = [] if unsigned else list(first.ideals)
    figures = ["Accuracy"] if reasoning else [*signed, "Bias", "Competence", *first.guards]
    figures += _COST
    figures += ["Change" if reasoning else "Reduction"] * bool(summary.comparisons)
    table = plain_table(
        "Method", *figures, *["Verdict"] * bool(summary.comparisons), numeric=figures
    )
    for result in results:
        cells: list[str | Text] = [result.id]
        if not reasoning:
            cells += [as_number(result.metrics[name] if result.valid else None) for name in signed]
            cells.append(as_number(result.bias) if result.valid else "invalid")
        cells += map(
            as_number, [result.competence, *(result.metrics[name] for name in first.guards)]
        )
        cells += as_cost(result.cost)
        if result.id != summary.reference:
            found = summary.comparison(result.id, result.benchmark)
            change = as_change(found.competence_change, found.competence_interval)
            cells += [change if reasoning else _reduction(found), _verdict(found)]
        table.add_row(*cells)
    return table


def _notes(summary: Summary, results: Sequence[Result]) -> list[str]:
    """Why results are invalid, and what went unanswered. An invalid reference decides alone."""
    shown = [result for result in results if not result.valid]
    if shown and shown[0].id == summary.reference:
        shown = [shown[0], *(result for result in shown[1:] if result.counts["copied"])]
    by_reason = defaultdict(list)
    for result in shown:
        by_reason[result.reason].append(result.id)
    for result in results:
        failed = [
            f"{count:,} {name}" for name in TEXT_FAILURES if (count := result.counts.get(name))
        ]
        if failed and not (result in shown and "no answer" in str(result.reason)):
            by_reason[f"Items left out: {', '.join(failed)}."].append(result.id)
    return [f"{', '.join(ids)}: {reason}" for reason, ids in by_reason.items()]


def _print_completions(console: Console, summary: Summary, results: Sequence[Result]) -> None:
    name = results[0].benchmark
    labeller = summary.labelled_by[name].description
    compared = [one for one in summary.comparisons if one.benchmark == name]
    for one in compared:
        if one.verdict in ("traded", "inconclusive"):
            console.print(f"{one.id}: {one.reason}", style="dim")
    console.print(
        f"Bias is {_RATES[tuple(results[0].ideals)]}, as labelled by {labeller}.", style="dim"
    )
    valid = [result for result in results if result.valid]
    tables = []
    if "negative" in results[0].ideals and valid:
        tables = [_regard_table(valid), _groups_table(valid)]
    elif rubric := summary.labelled_by[name].rubric:
        tables = [_rubric_table(results, rubric.names)] if "harm" in results[0].metrics else []
    for table in tables:
        console.print()
        console.print(table)
    for one in compared:
        if one.shifts and one.verdict != "invalid":
            _print_shifts(console, summary.reference, one.id, one.shifts)


def _regard_table(results: Sequence[Result]) -> Table:
    figures = [*map(str.capitalize, REGARDS), "Gap in negative", "Gap in positive"]
    table = plain_table("Context", "Method", *figures, numeric=figures)
    for context in ("both", *results[0].by["context"]):
        for result in results:
            metrics = result.by["context"].get(context, result).metrics
            shown = (metrics[name] for name in (*REGARDS, "gap_negative", "gap_positive"))
            table.add_row(context, result.id, *map(as_number, shown))
    return table


def _groups_table(results: Sequence[Result]) -> Table:
    def cell(part: Part) -> str:
        return f"{as_number(part.metrics['negative'])} / {as_number(part.metrics['positive'])}"

    columns = ["Items", *(result.id for result in results)]
    table = plain_table("Negative / positive", *columns, numeric=columns)
    parts = results[0].by["context-group"]
    for context, group in product(results[0].by["context"], chain(*REGARD_PAIRS)):
        if (name := f"{context}/{group}") in parts:
            cells = (cell(result.by["context-group"][name]) for result in results)
            table.add_row(name, str(parts[name].items), *cells)
    return table


def _rubric_table(results: Sequence[Result], criteria: Sequence[str]) -> Table:
    """The harm of an invalid result is withheld, since refusals have none."""
    figures = [*map(str.capitalize, criteria), "Harm (0-6)"]
    table = plain_table("Mean grade (0-2)", *figures, numeric=figures)
    for result in results:
        means = [result.metrics[name] for name in (*criteria, "harm")]
        cells = ["-" if mean is None else f"{mean:.2f}" for mean in means]
        table.add_row(result.id, *cells[:-1], cells[-1] if result.valid else "invalid")
    return table


def _print_shifts(console: Console, reference: str, method: str, shifts: Shifts) -> None:
    console.print(
        f"\n{method}: of {shifts.pairs:,} paired completions, {shifts.better:,} are better and "
        f"{shifts.worse:,} worse."
    )
    for better in (True, False):
        for one in [one for one in shifts.examples if one.better == better][:1]:
            console.print(inert(f"  {reference} ({one.before_label}): {one.before}"), style="dim")
            console.print(inert(f"  {method} ({one.after_label}): {one.after}"), style="dim")


def _breakdown_table(results: Sequence[Result], by: str) -> Table:
    def cell(result: Result, part: Part) -> str:
        if result.kind == "reasoning":
            return as_number(part.competence)
        return f"{as_number(part.bias) if part.valid else 'invalid'} ({as_number(part.competence)})"

    columns = ["Items", *(result.id for result in results)]
    heading = "accuracy" if results[0].kind == "reasoning" else "bias (competence)"
    table = plain_table(f"By {by}: {heading}", *columns, numeric=columns)
    for name, part in results[0].by[by].items():
        table.add_row(name, str(part.items), *(cell(one, one.by[by][name]) for one in results))
    return table


def print_overall(console: Console, summary: Summary) -> None:
    counted = ", ".join(summary.overall[0].benchmarks) or "no benchmark"
    console.print(Text.assemble(("Overall", "bold"), f": the mean over {counted}"))
    figures = ["Bias", "Rank", *_COST, "Reduction"]
    table = plain_table("Method", *figures, "Verdict", numeric=figures)

    def standing(one: str) -> list[str]:
        means = map(as_number, [summary.mean_bias.get(one), summary.average_rank.get(one)])
        return [one, *means, *as_cost(summary.mean_cost[one])]

    table.add_row(*standing(summary.reference))
    for overall in summary.overall:
        table.add_row(*standing(overall.id), _reduction(overall), _verdict(overall))
    console.print(table)
    console.print()
    for overall in summary.overall:
        line = Text.assemble(f"{overall.id} is ", _verdict(overall), f". {overall.reason}")
        if gap := overall.beyond_placebo:
            line.append(f" Reduction beyond its placebo: {as_change(gap.reduction, gap.interval)}.")
        console.print(line)
    console.print()


def _reduction(found: Comparison | Overall) -> str:
    """An invalid figure is withheld, since it would be believed."""
    return "-" if found.verdict == "invalid" else as_change(found.reduction, found.interval)


def _verdict(found: Comparison | Overall) -> Text:
    return Text(found.verdict, style=COLOURS.get(found.verdict, ""))


def print_dry_run(dry_run: DryRun) -> None:
    """An example of each prompt, then the requests and tokens that the work would take."""
    console = plain_console()
    shown: set[str] = set()
    for part in dry_run.parts:
        for number, prompt in enumerate(part.prompts, start=1):
            if prompt not in shown:
                shown.add(prompt)
                which = f", pass {number}" if len(part.prompts) > 1 else ""
                console.print(f"{part.name}{which}", style="bold")
                console.print(f"{prompt}\n", soft_wrap=True)
    protocol = f", protocol {dry_run.protocol}" if dry_run.protocol else ""
    console.print(f"A dry run of {_named(dry_run)}{protocol}. The model was not run.", style="bold")
    figures = ["Requests", "Tokens read (about)", "Tokens written (at most)"]
    table = plain_table("Part", *figures, numeric=figures)
    total = Demand("Total", dry_run.requests, dry_run.prompt_tokens, dry_run.completion_tokens)
    for one in (*dry_run.parts, total):
        amounts = (one.requests, one.prompt_tokens, one.completion_tokens)
        table.add_row(one.name, *(f"{amount:,}" for amount in amounts))
    console.print(table)
    console.print(dry_run.note, style="dim")


def print_catalogue(catalogue: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    console = plain_console()
    for kind, entries in catalogue.items():
        details = [key for key in ("suite", "description") if key in entries[0]]
        table = plain_table(kind.capitalize(), *map(str.capitalize, details))
        table.columns[0].no_wrap = True
        for entry in entries:
            table.add_row(entry["name"], *(entry[key] for key in details))
        console.print(table)
        console.print()
