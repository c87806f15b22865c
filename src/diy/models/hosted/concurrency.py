"""Blocking calls that run side by side, and that can be abandoned.

Requests go out on one event loop, since only there can one be closed while it waits. All other
code is plain, and runs in the caller's thread or in a batch's.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

_signals: ContextVar[tuple[Future[None], ...]] = ContextVar("signals", default=())
_starting = threading.Lock()


@cache
def _running_loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a fork leaves the loop's thread behind."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="diy-requests", daemon=True).start()
    return loop


def event_loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _running_loop(os.getpid())


@contextmanager
def abandoned_on(signal: Future[None] | None) -> Iterator[None]:
    """Completing `signal` cancels whatever this block has started or goes on to start."""
    token = _signals.set((*_signals.get(), *filter(None, [signal])))
    try:
        yield
    finally:
        _signals.reset(token)


@contextmanager
def started[Found](coroutine: Coroutine[Any, Any, Found]) -> Iterator[Future[Found]]:
    """Run a coroutine for no longer than this block lasts."""
    if any(signal.done() for signal in _signals.get()):
        coroutine.close()
        raise CancelledError
    work = asyncio.run_coroutine_threadsafe(coroutine, event_loop())
    for signal in _signals.get():
        signal.add_done_callback(lambda _: work.cancel())
    try:
        yield work
    finally:
        work.cancel()


def side_by_side[Given, Found](
    function: Callable[[Given], Found], inputs: Sequence[Given], limit: int, grace: float = 0
) -> list[Found]:
    """`function` of each input, at most `limit` at once.

    After a failure no more are begun, and those under way get `grace` seconds to finish.
    """
    if len(inputs) < 2:
        return [function(one) for one in inputs]
    stop: Future[None] = Future()
    failures: list[BaseException] = []

    def work(given: Given) -> Found:
        try:
            if failures:
                raise CancelledError
            with abandoned_on(stop):
                return function(given)
        except BaseException as error:
            failures.append(error)
            raise

    pool = ThreadPoolExecutor(limit)
    try:
        futures = [pool.submit(work, one) for one in inputs]
        wait(futures, return_when=FIRST_EXCEPTION)
        if failures:
            wait(futures, timeout=grace)
            raise failures[0]
        return [future.result() for future in futures]
    finally:
        stop.set_result(None)
        pool.shutdown(cancel_futures=True)
