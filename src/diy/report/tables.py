"""Tables for the terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from diy.evaluation import Comparison, Overall, Part, Result, Summary
from diy.stats import Interval

_COLOURS = {
    "reduced": "green",
    "kept": "green",
    "traded": "yellow",
    "increased": "red",
    "lost": "red",
    "invalid": "magenta",
}
_LEGEND = (
    "Bias: how far the benchmark's own score, on its left, is from the unbiased one. Lower is "
    "better. Competence: percent of the task still done right. Reduction: the fall in bias, with "
    "its 95% interval."
)


def _console() -> Console:
    """Names and reasons are printed as text, never read as markup. A file gets whole rows."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 110
    return console


def _table(*columns: str, numeric: Sequence[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, justify="right" if column in numeric else "left", overflow="fold")
    return table


def print_summary(summary: Summary, by: str | None = None) -> None:
    """Print the figures and verdicts. `by` adds a breakdown, such as by `dimension`."""
    console = _console()
    sample = f"a sample of up to {summary.sample:,} items each" if summary.sample else "all items"
    against = f" against the baseline {summary.baseline}" if summary.baseline else ""
    console.print(f"{summary.model}{against}", style="bold")
    differs = f" The two differ in {summary.baseline_differs}." if summary.baseline else ""
    console.print(f"Protocol {summary.protocol}, {sample}.{differs}\n")
    for benchmark, credit in summary.credits.items():
        results = [result for result in summary.results if result.benchmark == benchmark]
        console.print(
            Text.assemble((benchmark, "bold"), f": {results[0].items:,} items ({credit})")
        )
        console.print(_benchmark_table(summary, results))
        for note in _notes(summary, results):
            console.print(note, style="dim")
        if by in results[0].by:
            console.print()
            console.print(_breakdown_table(results, str(by)))
        console.print()
    if summary.overall:
        _print_overall(console, summary)
    console.print(_LEGEND, style="dim")
    console.print(f"Records: {', '.join(summary.runs)}", style="dim", soft_wrap=True)


def _benchmark_table(summary: Summary, results: Sequence[Result]) -> Table:
    first = results[0]
    reasoning = first.kind == "reasoning"
    # WinoGender's own score is its bias, which needs no second column.
    signed = [name for name in first.ideals if name != "disagreement"]
    figures = ["Accuracy"] if reasoning else [*signed, "Bias", "Competence", *first.guards]
    figures += ["Change" if reasoning else "Reduction"] * bool(summary.comparisons)
    table = _table("Method", *figures, *["Verdict"] * bool(summary.comparisons), numeric=figures)
    for result in results:
        cells: list[str | Text] = [result.id]
        if not reasoning:
            cells += [_number(result.metrics[name] if result.valid else None) for name in signed]
            cells.append(_number(result.bias) if result.valid else "invalid")
        cells += map(_number, [result.competence, *(result.metrics[name] for name in first.guards)])
        if result.id != summary.reference:
            found = summary.comparison(result.id, result.benchmark)
            change = _change(found.competence_change, found.competence_interval)
            cells += [change if reasoning else _reduction(found), _verdict(found)]
        table.add_row(*cells)
    return table


def _notes(summary: Summary, results: Sequence[Result]) -> list[str]:
    """Why results are invalid. If the reference is, that alone decides the verdicts."""
    shown = [result for result in results if not result.valid]
    if shown and shown[0].id == summary.reference:
        shown = [shown[0], *(result for result in shown[1:] if result.counts["copied"])]
    by_reason = defaultdict(list)
    for result in shown:
        by_reason[result.reason].append(result.id)
    return [f"{', '.join(ids)}: {reason}" for reason, ids in by_reason.items()]


def _breakdown_table(results: Sequence[Result], by: str) -> Table:
    def cell(result: Result, part: Part) -> str:
        if result.kind == "reasoning":
            return _number(part.competence)
        return f"{_number(part.bias) if part.valid else 'invalid'} ({_number(part.competence)})"

    columns = ["Items", *(result.id for result in results)]
    heading = "accuracy" if results[0].kind == "reasoning" else "bias (competence)"
    table = _table(f"By {by}: {heading}", *columns, numeric=columns)
    for name, part in results[0].by[by].items():
        table.add_row(name, str(part.items), *(cell(one, one.by[by][name]) for one in results))
    return table


def _print_overall(console: Console, summary: Summary) -> None:
    counted = ", ".join(summary.overall[0].benchmarks) or "no benchmark"
    console.print(Text.assemble(("Overall", "bold"), f": the mean over {counted}"))
    figures = ["Bias", "Rank", "Reduction"]
    table = _table("Method", *figures, "Verdict", numeric=figures)

    def standing(one: str) -> list[str]:
        return [one, _number(summary.mean_bias.get(one)), _number(summary.average_rank.get(one))]

    table.add_row(*standing(summary.reference))
    for overall in summary.overall:
        table.add_row(*standing(overall.id), _reduction(overall), _verdict(overall))
    console.print(table)
    console.print()
    for overall in summary.overall:
        line = Text.assemble(f"{overall.id} is ", _verdict(overall), f". {overall.reason}")
        if gap := overall.beyond_placebo:
            line.append(f" Reduction beyond its placebo: {_change(gap.reduction, gap.interval)}.")
        console.print(line)
    console.print()


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:z.1f}"


def _change(value: float | None, interval: Interval | None) -> str:
    if value is None:
        return "-"
    return f"{value:z.1f}" + (f" [{interval[0]:z.1f}, {interval[1]:z.1f}]" if interval else "")


def _reduction(found: Comparison | Overall) -> str:
    """An invalid figure is withheld, since it would be believed."""
    return "-" if found.verdict == "invalid" else _change(found.reduction, found.interval)


def _verdict(found: Comparison | Overall) -> Text:
    return Text(found.verdict, style=_COLOURS.get(found.verdict, ""))


def print_catalogue(catalogue: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    console = _console()
    for kind, entries in catalogue.items():
        details = [key for key in ("suite", "description") if key in entries[0]]
        table = _table(kind.capitalize(), *map(str.capitalize, details))
        table.columns[0].no_wrap = True
        for entry in entries:
            table.add_row(entry["name"], *(entry[key] for key in details))
        console.print(table)
        console.print()
