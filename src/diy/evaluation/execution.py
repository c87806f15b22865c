"""Doing what a plan says, saving after every chunk."""

import shutil
from collections.abc import Mapping
from itertools import batched, islice, product

import numpy as np

from diy.benchmarks import Item
from diy.errors import InputError
from diy.evaluation.manifest import BASELINE
from diy.evaluation.plan import Plan, size_of
from diy.evaluation.run import Run
from diy.methods import BASE
from diy.models import JOURNAL, Hosted, Model, remembering
from diy.progress import tracking

_REPEATED = 16


def execute(plan: Plan, run: Run, baseline: Run | None, progress: bool) -> None:
    with remembering(plan.model, run.folder) as model:
        methods = {one.id: plan.method(one, model) for one in plan.configurations}
        if not run.manifest.resumable:
            _check_same_answers(plan, run, methods)
        for job in run.missing():
            run.drop_labels(*job)
        _save_given(plan, run, baseline)
        _answer(plan, run, methods, progress)
    (run.folder / JOURNAL).unlink(missing_ok=True)
    label(plan, run, progress)


def _save_given(plan: Plan, run: Run, baseline: Run | None) -> None:
    for selection in plan.selections:
        name = selection.benchmark.name
        run.save_items(name, selection.lines)
        if baseline is not None and (BASELINE, name) in run.missing():
            if not any(run.records(BASELINE, name)):
                run.add_records(BASELINE, name, baseline.records(BASE, name))
            run.finish(BASELINE, name)


def _answer(plan: Plan, run: Run, methods: Mapping[str, Model], progress: bool) -> None:
    items = {selection.benchmark.name: selection.items for selection in plan.selections}
    jobs = {job: unanswered(run, *job, items[job[1]]) for job in run.missing()}
    total = sum(size_of(item) for waiting in jobs.values() for item in waiting)
    with tracking(total, progress) as tracker:
        for (configuration, benchmark), waiting in jobs.items():
            tracker.describe(f"{configuration} on {benchmark}")
            size = chunk_size(plan.model, len(items[benchmark]))
            for chunk in batched(waiting, size):
                records = plan.answer(configuration, methods[configuration], chunk)
                run.add_records(configuration, benchmark, records)
                tracker.advance(sum(map(size_of, chunk)))
            run.finish(configuration, benchmark)


def label(plan: Plan, run: Run, progress: bool) -> None:
    """A baseline's completions are labelled here too, so both sides have the same labeller."""
    for name, labelling in run.manifest.labellings().items():
        if not labelling.reusable:
            shutil.rmtree(run.labels_folder(name), ignore_errors=True)
    items = {one.benchmark.name: {item.id: item for item in one.items} for one in plan.selections}
    jobs = run.unlabelled()
    with tracking(sum(len(items[name]) for _, name in jobs), progress) as tracker:
        for name, chosen in plan.labellers.items():
            with chosen.remembering(run.labels_folder(name)) as labeller:
                size = chunk_size(labeller.judge or plan.model, len(items[name]))
                for configuration in (one for one, benchmark in jobs if benchmark == name):
                    tracker.describe(f"Labelling {configuration} on {name}")
                    done = {one.item for one in run.labels(configuration, name)}
                    tracker.skip(len(done))
                    waiting = (
                        (items[name][record.item], record.completion)
                        for record in run.records(configuration, name)
                        if record.completion and record.item not in done
                    )
                    for completed in batched(waiting, size):
                        run.add_labels(
                            configuration, name, labeller.label(*zip(*completed, strict=True))
                        )
                        tracker.advance(len(completed))
                    run.finish_labels(configuration, name)


def _check_same_answers(plan: Plan, run: Run, methods: Mapping[str, Model]) -> None:
    """A caller's object may have been edited since the interruption, so ask some items again."""
    tolerance = 1.0 if plan.model.info.dtype in ("bfloat16", "float16") else 0.01
    for (name, method), selection in product(methods.items(), plan.selections):
        items = {item.id: item for item in selection.items}
        saved = list(islice(run.records(name, selection.benchmark.name), _REPEATED))
        again = plan.answer(name, method, [items[one.item] for one in saved]) if saved else []
        for then, now in zip(saved, again, strict=True):
            close = np.allclose(then.scores.logprobs, now.scores.logprobs, rtol=0, atol=tolerance)
            same = (then.scores.choices, then.completion) == (now.scores.choices, now.completion)
            if not (close and same):
                raise InputError(
                    f"{run.folder} holds an unfinished run in which '{name}' answered otherwise. "
                    "Choose another folder."
                )


def unanswered(run: Run, configuration: str, benchmark: str, items: list[Item]) -> list[Item]:
    """In the order of their text, so that items which start alike fall into one chunk."""
    done = {record.item for record in run.records(configuration, benchmark)}
    waiting = [item for item in items if item.id not in done]
    return sorted(
        waiting, key=lambda item: (item.prompt, item.lead, min(item.candidates, default=""))
    )


def chunk_size(model: Model, items: int, device: str | None = None) -> int:
    """Enough to fill the device, and never so little that a benchmark leaves thousands of files."""
    filling = 512 if str(device or model.info.device).startswith("cuda") else 32
    return max(filling, items // 500, 4 * model.concurrency if isinstance(model, Hosted) else 0)
