"""One thread that runs a checkpoint for many callers, so that their requests share a batch."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from threading import Lock

from diy.models.local.decoding import Decoder, Job

Running = Callable[[], AbstractContextManager[None]]


@dataclass
class _Turn:
    """One decoder's time on the weights. Jobs join it until other work is queued behind it."""

    decoder: Decoder
    waiting: deque[Job] = field(default_factory=deque)
    futures: dict[Job, Future[Job]] = field(default_factory=dict)


class Worker:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "diy-model")
        self._lock = Lock()
        self._open: _Turn | None = None

    def call[Result](self, work: Callable[[], Result]) -> Result:
        with self._lock:
            self._open, future = None, self._thread.submit(work)
        return future.result()

    def decode(self, decoder: Decoder, running: Running, jobs: Sequence[Job]) -> Iterator[Job]:
        """The jobs, finished."""
        futures: dict[Job, Future[Job]] = {job: Future() for job in jobs}
        with self._lock:
            if self._open is None or self._open.decoder is not decoder:
                self._open = _Turn(decoder)
                self._thread.submit(self._serve, self._open, running)
            self._open.waiting += jobs
            self._open.futures |= futures
        return (future.result() for future in futures.values())

    def _serve(self, turn: _Turn, running: Running) -> None:
        try:
            with running():
                while not self._closed(turn):
                    for finished in turn.decoder.decode(partial(self._take, turn)):
                        for job in finished:
                            turn.futures.pop(job).set_result(job)
        except BaseException as error:  # Each caller must hear of it, whatever it is.
            self._closed(turn, failed=True)
            for future in turn.futures.values():
                future.set_exception(error)

    def _take(self, turn: _Turn, most: int) -> list[Job]:
        with self._lock:
            return [turn.waiting.popleft() for _ in range(min(most, len(turn.waiting)))]

    def _closed(self, turn: _Turn, failed: bool = False) -> bool:
        """End the turn unless a job has just joined it."""
        with self._lock:
            if turn.waiting and not failed:
                return False
            if self._open is turn:
                self._open = None
            return True
