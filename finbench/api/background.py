"""Playing a run on an event loop of finbench's own, so that the caller's thread may have one running already."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from finbench.core.errors import FinbenchError

Result = TypeVar("Result")
_THREAD = "finbench-loop"
_POLL_SECONDS = 0.1
"""A wait without a limit misses a signal that lands on another thread."""
_LAST_WAIT_SECONDS = 5


class Interrupts:
    """Hands the caller's interrupts to the runner, which may not have started yet. Used on the loop's thread."""

    def __init__(self) -> None:
        self._handle: Callable[[], None] | None = None
        self._waiting = False

    @contextmanager
    def handled_by(self, handle: Callable[[], None]) -> Iterator[None]:
        self._handle = handle
        if self._waiting:
            handle()
        try:
            yield
        finally:
            self._handle = None

    def send(self) -> None:
        self._waiting = True
        if self._handle:
            self._handle()


def wait_for(work: Coroutine[None, None, Result], interrupts: Interrupts) -> Result:
    """An interrupt is raised again once the run has stopped and let go of its folder. A second one hurries it."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise FinbenchError("finbench.run cannot be called by an async function that is itself being run as a model")
    loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(work, loop)

    def finish() -> None:
        while not future.done():
            wait([future], _POLL_SECONDS)

    try:
        finish()
    except BaseException:
        loop.call_soon_threadsafe(interrupts.send)
        try:
            finish()
        except KeyboardInterrupt:
            loop.call_soon_threadsafe(interrupts.send)
            wait([future], _LAST_WAIT_SECONDS)
        raise
    return future.result()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all runs, because a user's async client stays tied to the first loop that it meets."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop
