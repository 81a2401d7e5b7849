"""Running a model's code in a fresh sandbox, and reading back what it wrote as nothing but bytes."""

import asyncio
import os
import stat
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from finbench.harness.sandbox import CommandResult, Workspace, remove_scratch

Isolated = Callable[[Workspace, str], Awaitable[CommandResult]]
"""`Context.isolated`, or a back end's `run_once`."""
INSIDE = Path(__file__).with_name("inside")


@asynccontextmanager
async def temporary_folder() -> AsyncIterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="finbench-r1-")).resolve()
    try:
        yield folder
    finally:
        await asyncio.shield(asyncio.to_thread(remove_scratch, folder))


def read_output(path: Path, most_bytes: int) -> bytes:
    """Nothing, unless it is an ordinary file of at most this size: a link could lead to the holdout."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode) or status.st_size > most_bytes:
            return b""
        with open(descriptor, "rb", closefd=False) as stream:
            return stream.read()
    finally:
        os.close(descriptor)
