"""What a sandbox adds to a command: `true` through each back end that works here, beside a bare `bash -c true`.

uv run python benchmarks/harness/commands.py
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from finbench.harness.sandbox import SandboxError, Workspace, choose_backend

REPEATS, MOST_ADDED_MS = 200, 20


async def median_ms(command: Callable[[], Awaitable[object]]) -> float:
    """Back to back, with no pause in which to prepare for the next."""
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        await command()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


async def bare() -> None:
    await (await asyncio.create_subprocess_exec("/bin/bash", "--norc", "-c", "true")).wait()


async def main(folder: Path) -> bool:
    (folder / "data").mkdir()
    bare_ms, added_ms = await median_ms(bare), []
    print(f"{'bare':12}{bare_ms:6.1f} ms")
    for name in ("bubblewrap", "sandlock"):
        try:
            backend = await choose_backend(name)
        except SandboxError as error:
            print(f"{name:12}{error}")
            continue
        async with backend.open(Workspace(folder / "data", folder / name)) as sandbox:
            added_ms.append(await median_ms(lambda sandbox=sandbox: sandbox.run("true")) - bare_ms)
        print(f"{name:12}{added_ms[-1]:6.1f} ms more")
    return bool(added_ms) and max(added_ms) <= MOST_ADDED_MS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not asyncio.run(main(Path(scratch))))
