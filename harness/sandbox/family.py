"""The warden's descendants, read from /proc. Where there is no /proc (macOS), there appear to be none."""

import os
import signal
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

from finbench.harness.sandbox.libc import prctl

_PR_SET_CHILD_SUBREAPER = 36


class Family:
    def __init__(self) -> None:
        self._strangers: set[tuple[int, int]] = set()
        # Orphans come to us and not to init, so neither setsid nor a double fork leaves the family.
        if sys.platform == "linux":
            prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def threads(self) -> dict[int, int]:
        """The number of threads of each descendant, by process id."""
        if sys.platform != "linux":
            return {}
        # A stranger never becomes a descendant, so it is read once. The inode tells a reused id from the old one.
        listed = {(int(entry.name), entry.inode()) for entry in os.scandir("/proc") if entry.name.isdigit()}
        self._strangers &= listed
        unsorted = {key: fields for key in listed - self._strangers if (fields := _stat(key[0]))}
        children: dict[int, list[tuple[int, int]]] = {}
        for key, fields in unsorted.items():
            children.setdefault(int(fields[1]), []).append(key)
        ours = _below([os.getpid()], children)
        # One whose parent ended during the reading is neither, until the next look.
        self._strangers.update(_below([0, *(pid for pid, _ in self._strangers)], children))
        return {key[0]: int(unsorted[key][17]) for key in ours}

    def end(self) -> None:
        """Kill every descendant, and return once the kernel says that none is left."""
        while reap() is not None:
            for pid in self.threads():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.0005)


def reap() -> dict[int, int] | None:
    """The exit codes of children that have ended, by process id; None when no child is left at all."""
    codes: dict[int, int] = {}
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return codes or None
    return codes


def _below(parents: list[int], children: dict[int, list[tuple[int, int]]]) -> list[tuple[int, int]]:
    found = []
    while parents:
        for key in children.pop(parents.pop(), []):
            found.append(key)
            parents.append(key[0])
    return found


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.read(8192)
    except OSError:  # the process has ended, or is not ours to read
        return b""


def _list(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def _stat(pid: int) -> list[bytes]:
    return _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def _sum_bytes(pid: int, file: str, names: tuple[bytes, ...]) -> int | None:
    # By thread, because a process whose first thread has ended reports no memory under its own id.
    for thread in _list(f"/proc/{pid}/task"):
        lines = _read(f"/proc/{pid}/task/{thread}/{file}").splitlines()
        if found := [int(line.split()[1]) for line in lines if line.startswith(names)]:
            return 1024 * sum(found)
    return None


def resident_bytes(pid: int) -> int:
    """Memory that no file backs. Cheap to read, but pages shared since a fork count in every process."""
    return _sum_bytes(pid, "status", (b"RssAnon:", b"RssShmem:", b"VmSwap:")) or 0


def proportional_bytes(pid: int) -> int:
    """The same, with each shared page divided among its users."""
    share = _sum_bytes(pid, "smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:"))
    return resident_bytes(pid) if share is None else share


def nameless_bytes(pids: Iterable[int]) -> int:
    """The size of files that are open but deleted, which fill the disk while no folder shows them."""
    sizes = {}
    for pid in pids:
        for descriptor in _list(f"/proc/{pid}/fd"):
            with suppress(OSError):
                status = os.stat(f"/proc/{pid}/fd/{descriptor}")
                if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                    sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())
