"""What a sandbox adds to a command: `true` through each back end that works here, beside a bare `bash -c true`.

uv run python benchmarks/harness/commands.py
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from finbench.harness.sandbox import SandboxError, Workspace, choose_backend

REPEATS, MOST_ADDED_MS = 60, 20
PAUSES_SECONDS = (0.1, 0)
"""As after a very quick model, and back to back, with no time in which to start the next shell."""


async def median_ms(command: Callable[[], Awaitable[object]], pause_seconds: float) -> float:
    times = []
    for _ in range(REPEATS):
        await asyncio.sleep(pause_seconds)
        started = time.perf_counter()
        await command()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


async def bare() -> None:
    await (await asyncio.create_subprocess_exec("/bin/bash", "--norc", "-c", "true")).wait()


async def main(folder: Path) -> bool:
    (folder / "data").mkdir()
    added_ms = []
    for pause_seconds in PAUSES_SECONDS:
        bare_ms = await median_ms(bare, pause_seconds)
        print(f"{1000 * pause_seconds:.0f} ms apart:\n  {'bare':12}{bare_ms:6.1f} ms")
        for name in ("bubblewrap", "sandlock"):
            try:
                backend = await choose_backend(name)
            except SandboxError as error:
                print(f"  {name:12}{error}")
                continue
            async with backend.open(Workspace(folder / "data", folder / name)) as sandbox:
                added_ms.append(await median_ms(partial(sandbox.run, "true"), pause_seconds) - bare_ms)
            print(f"  {name:12}{added_ms[-1]:6.1f} ms more")
    return bool(added_ms) and max(added_ms) <= MOST_ADDED_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch))))
