"""`diy.report`: figures and verdicts recomputed from saved records."""

from pathlib import Path

from diy.errors import InputError
from diy.evaluation import Run, Summary, summarize


def report(
    *runs: str | Path, baseline: str | Path | None = None, margin: float | None = None
) -> Summary:
    """Several runs must be of one model on the same items, and their methods are put together.

    `baseline` is another model's run on those items, whose Base becomes the reference.
    """
    if not runs:
        raise InputError("Name at least one run's folder.")
    reference = None if baseline is None else Run.open(baseline)
    return summarize([Run.open(folder) for folder in runs], reference, margin)
