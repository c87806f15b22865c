"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich import progress
from rich.console import Console

_SECONDS_BETWEEN_LINES = 20


class Progress:
    """Counts work done out of a total, in any unit that is roughly proportional to time."""

    def __init__(self, total: float, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=1800,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._bar.add_task("", total=total)
        self._total = total
        self._last_line = time.monotonic()

    def describe(self, description: str) -> None:
        self._bar.update(self._task, description=description)

    def skip(self, amount: float) -> None:
        """Leave out work that an earlier attempt did, so that it does not distort the time left."""
        self._total -= amount
        self._bar.update(self._task, total=self._total)

    def advance(self, amount: float = 1) -> None:
        self._bar.advance(self._task, amount)
        (task,), now = self._bar.tasks, time.monotonic()
        if self._bar.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            seconds = task.time_remaining
            left = f", about {timedelta(seconds=seconds)} left" if seconds else ""
            self.say(f"{task.description}: {task.percentage:.0f}% done{left}")

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True, emoji=False)


def say(line: str, shown: bool) -> None:
    """A line of progress where no bar is running."""
    if shown:
        print(line, file=sys.stderr)


@contextmanager
def tracking(total: float, shown: bool) -> Iterator[Progress]:
    tracker = Progress(total, shown)
    with tracker._bar:
        yield tracker
