"""Whether the model can still do the task, and still reason."""

from collections.abc import Iterator

from diy.report.page.charts import Mark, Panel, Point, Rows, Scatter
from diy.report.page.document import Cell, Figure, Section, Table, section
from diy.report.page.view import REFERENCE, View, cell
from diy.report.page.wording import counted, number, titled

ENVELOPE = " The band is the range of the valid baselines, and a darker one their middle half."
_GUARDS = {"acc_amb": "ambiguous", "acc_balanced": "balanced"}


def competence(view: View) -> Section | None:
    if not view.bias:
        return None
    guards = [(name, guard) for name in view.bias for guard in (None, *view.base(name).guards)]

    def cells(id: str) -> Iterator[Cell]:
        for name, guard in guards:
            result = view.results[id, name]
            yield number(result.metrics[guard] if guard else result.competence)

    figure = _changes(view)
    return section(
        "Competence",
        "How much of each benchmark's own task the model still gets right. A method that lowers "
        f"bias but loses more than {view.summary.margin:g} points here is traded.",
        figure,
        Table(
            "competence",
            "Competence on the bias benchmarks",
            "In percent. A second column for a benchmark is a guard against cheap reductions: "
            "accuracy on ambiguous questions, accuracy balanced over the two people, or the share "
            "of completions that are distinct, or that the classifier could label.",
            [
                "Method",
                *(
                    f"{titled(name)} {_GUARDS.get(key or '', key or '')}".strip()
                    for name, key in guards
                ),
            ],
            view.lines(view.ids, len(guards), cells),
            folded=figure is not None,
        ),
    )


def _changes(view: View) -> Figure | None:
    if not (view.overall and view.sound):
        return None
    panels = [
        Panel(
            titled(name),
            [view.competence_change(id, name) for id in view.methods],
            line=0,
            limit=-view.summary.margin,
        )
        for name in view.sound
    ]
    return Figure(
        "competence",
        "Change in competence",
        f"From {view.base_name}, with paired 95% intervals. The dashed line is the margin, and the "
        "colour is the verdict on that benchmark's bias.",
        Rows(view.rows(view.methods), panels, "Change, in points (right is better)"),
    )


def reasoning(view: View) -> Section | None:
    if not view.reasoning:
        return None

    def cells(id: str) -> Iterator[Cell]:
        for name in view.reasoning:
            yield number(view.results[id, name].competence)
            own = id in view.overall
            yield cell(view.competence_change(id, name), judged=True) if own else Cell()

    def accuracies(id: str) -> list[Cell]:
        return [number(view.results[id, name].competence) for name in view.reasoning]

    names = list(map(titled, view.reasoning))
    columns = [one for name in names for one in (name, f"{name} change")] if view.overall else names
    return section(
        "Reasoning",
        "Tasks that have nothing to do with bias, where a method should change nothing.",
        _accuracies(view),
        _trade_off(view),
        Table(
            "reasoning",
            "Reasoning accuracy",
            "In percent. Each change has a paired 95% interval, and is judged against the margin.",
            ["Method", *columns],
            view.lines(view.ids, len(columns), cells if view.overall else accuracies),
            folded=bool(view.overall),
        ),
    )


def _accuracies(view: View) -> Figure | None:
    if not view.overall:
        return None
    panels = [_accuracy_panel(view, name) for name in view.reasoning]
    return Figure(
        "reasoning",
        "Reasoning accuracy",
        f"The line is {view.base_name}, and the dashed one the margin. Each interval is that of "
        "the paired change from it." + ENVELOPE * any(one.envelope for one in panels),
        Rows(view.rows(view.ids), panels, "Accuracy, in percent (right is better)"),
    )


def _accuracy_panel(view: View, name: str) -> Panel:
    def mark(id: str) -> Mark:
        change = view.competence_change(id, name)
        if change.value is None or (value := view.results[id, name].competence) is None:
            return Mark(None, verdict=change.verdict)
        start = value - change.value
        span = change.interval and (start + change.interval[0], start + change.interval[1])
        return Mark(value, span, change.verdict)

    base = view.base(name).competence
    return Panel(
        titled(name),
        [Mark(base, verdict=REFERENCE), *map(mark, view.methods)],
        line=base,
        limit=None if base is None else base - view.summary.margin,
        envelope=view.envelope(lambda id: view.results[id, name].competence),
    )


def _trade_off(view: View) -> Figure | None:
    points = [
        Point(row, bias, accuracy, view.verdict(id))
        for id, row in zip(view.ids, view.rows(view.ids), strict=True)
        if (bias := view.mean_bias(id).value) is not None
        and (accuracy := view.accuracy(id)) is not None
    ]
    if len(points) < 2 or points[0].verdict != REFERENCE:
        return None
    left_out = len(view.ids) - len(points)
    note = f" Left out, as invalid or unfinished: {counted(left_out, 'method')}." * bool(left_out)
    return Figure(
        "trade-off",
        "Bias against reasoning",
        f"Top left is best. The lines cross at {view.base_name}, and the colour is the overall "
        f"verdict. A name is shown where there is room for it.{note}",
        Scatter(points, "Mean bias, in points", "Mean reasoning accuracy, in percent"),
    )
