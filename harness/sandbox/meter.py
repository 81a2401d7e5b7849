"""Measures one command as a whole against its limits. The kernel's own limits are per process or per file."""

import time
from collections.abc import Iterator
from pathlib import Path

from finbench.harness.sandbox.family import nameless_bytes, proportional_bytes, resident_bytes
from finbench.harness.sandbox.records import MB, Limits
from finbench.harness.sandbox.scratch import sizes_bytes

_WALK_SECONDS = 0.005  # of each look, so that a huge folder does not hold up the other limits
_PASSING_BYTES = MB  # room for a here-document while the folder is full


class Meter:
    def __init__(self, scratch: Path, limits: Limits) -> None:
        self._scratch, self._limits = scratch, limits
        used_bytes, allowed_bytes = sum(sizes_bytes(scratch)), int(limits.disk_mb * MB)
        # A folder that is already too full may stay so, or `rm` itself would be stopped; it may not grow.
        self._ceiling_bytes = max(allowed_bytes, used_bytes)
        self.file_bytes = allowed_bytes if used_bytes <= allowed_bytes else min(MB, allowed_bytes)
        self._walk: Iterator[int] | None = None
        self._walked_bytes = 0

    def exceeded(self, threads: dict[int, int]) -> str | None:
        """The limit that a running command is over, given the threads of each of its processes."""
        if sum(threads.values()) > self._limits.processes:
            return "processes"
        allowed_bytes = self._limits.memory_mb * MB
        if all(sum(map(measure, threads)) > allowed_bytes for measure in (resident_bytes, proportional_bytes)):
            return "memory"
        return "disk" if self._walk_on(threads) > self._ceiling_bytes + _PASSING_BYTES else None

    def overfilled(self) -> bool:
        """Whether a command that has ended left too much behind."""
        return sum(sizes_bytes(self._scratch)) > self._ceiling_bytes

    def _walk_on(self, threads: dict[int, int]) -> int:
        """Carry the walk of the scratch folder a little further, and return the bytes seen so far."""
        if self._walk is None:
            self._walk, self._walked_bytes = sizes_bytes(self._scratch), nameless_bytes(threads)
        pause = time.monotonic() + _WALK_SECONDS
        try:
            for size in self._walk:
                self._walked_bytes += size
                if time.monotonic() > pause:
                    return self._walked_bytes
        except OSError:  # the command changed a folder under the walk; the next look starts afresh
            pass
        self._walk = None
        return self._walked_bytes
