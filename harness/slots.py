"""Turns at this machine's cores and memory, for the commands of episodes that run side by side."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

_SHARE_OF_MEMORY = 0.8
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Slots:
    """A command starts when a core is free and its memory limit fits beside those of the running commands.

    So a time or memory limit means the same at any concurrency. Nothing outlives a command, and an episode that waits
    for its model needs no turn. A command whose limit exceeds the whole budget runs alone.
    """

    def __init__(self, memory_mb: float | None = None, cores: int | None = None) -> None:
        self._budget_mb = memory_mb or _SHARE_OF_MEMORY * _machine_mb()
        self._cores = cores or _machine_cores()
        self._running_mb: list[float] = []
        self._queue = asyncio.Lock()  # First come, first served, or small commands would starve a large one.
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def turn(self, memory_mb: float) -> AsyncIterator[None]:
        async with self._queue:
            while self._running_mb and not self._fits(memory_mb):
                self._freed.clear()
                await self._freed.wait()
            self._running_mb.append(memory_mb)
        try:
            yield
        finally:
            self._running_mb.remove(memory_mb)
            self._freed.set()

    def _fits(self, memory_mb: float) -> bool:
        return len(self._running_mb) < self._cores and sum(self._running_mb) + memory_mb <= self._budget_mb


def _machine_cores() -> int:
    """A container sees all of its host's cores, however little of their time it may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # There is no such file, or it says "max".
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        cores = min(cores, max(1, quota // period))
    return cores


def _machine_mb() -> float:
    limits_bytes = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # There is no such file, or it says "max".
            limits_bytes.append(int(Path(path).read_text()))
    return min(limits_bytes) / 2**20
