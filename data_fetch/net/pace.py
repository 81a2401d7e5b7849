"""One rate limit for all the processes that share a folder of locks."""

import getpass
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from finbench.core.hashing import digest


class Pace:
    """Requests take turns at a lock. A turn lasts until the reply begins, and never less than a fixed time.

    A request reaches the server during its own turn, so with turns longer than 1/(n - 1) seconds no second can see
    more than n of them, however the network or the scheduler delays one. No clock is shared, and a killed process
    lets go of the lock.
    """

    def __init__(self, service: str, per_second: int, folder: Path) -> None:
        self._turn_s = 1.01 / (per_second - 1)
        self._path = folder / f"finbench-{digest(service)[:12]}.lock"

    @contextmanager
    def turn(self) -> Iterator[None]:
        lock = self._acquire()
        ends = time.monotonic() + self._turn_s
        try:
            yield
        finally:
            time.sleep(max(0.0, ends - time.monotonic()))
            lock.release()

    def _acquire(self) -> FileLock:
        try:
            (lock := FileLock(self._path, mode=0o666)).acquire(poll_interval=0.005)
        except PermissionError:  # some systems bar a user from another's file in the temporary folder
            (lock := FileLock(self._path.with_suffix(f".{getpass.getuser()}.lock"))).acquire(poll_interval=0.005)
        return lock
