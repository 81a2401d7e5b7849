import asyncio
import os
import shlex
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
import pytest

from finbench.harness.sandbox import Backend, Limits, SandboxError, Workspace, choose_backend, remove_scratch


@cache
def _chosen(name):
    try:
        return asyncio.run(choose_backend(name))
    except SandboxError as error:
        return error


@pytest.fixture(params=["bubblewrap", "sandlock", "docker"])
def backend(request):
    if request.param == "docker" and os.environ.get("FINBENCH_SANDBOX") != "docker":
        pytest.skip("set FINBENCH_SANDBOX=docker to start containers on your Docker engine")
    chosen = _chosen(request.param)
    if isinstance(chosen, SandboxError):
        # A back end that is absent is skipped; one that starts and then leaks must not be.
        (pytest.fail if "failed its self-check" in str(chosen) else pytest.skip)(str(chosen))
    return chosen


@dataclass
class Episode:
    backend: Backend
    data: Path
    scratch: Path

    def open(self, service=None, **limits):
        return self.backend.open(Workspace(self.data, self.scratch, Limits(**limits), service))

    def run_all(self, *commands, **options):
        async def play():
            async with self.open(**options) as sandbox:
                return [await sandbox.run(command) for command in commands]

        return asyncio.run(play())

    def run(self, command, **options):
        return self.run_all(command, **options)[0]

    @staticmethod
    def python(source):
        return f"python -c {shlex.quote(source)}"


@pytest.fixture
def episode(backend, tmp_path):
    """Folders in a run folder, private to their owner and awkwardly named."""
    data = tmp_path / "my run, é" / "instance"
    data.mkdir(parents=True, mode=0o700)
    (data / "prices.csv").write_text("ticker,close\nA,10\nB,30\n")
    (data / "prices.csv").chmod(0o600)
    episode = Episode(backend, data, data.parent / "episodes" / "1")
    yield episode
    remove_scratch(episode.scratch)


class Sleeper:
    """A command that can be recognised from outside, and that ends by itself if the sandbox fails to end it."""

    def __init__(self):
        self._seconds = f"20.{time.time_ns()}"
        self.command = f"sleep {self._seconds}"

    def count(self):
        return sum(each.info["cmdline"] == ["sleep", self._seconds] for each in psutil.process_iter(["cmdline"]))

    def wait_for(self, count):
        deadline = time.monotonic() + 10
        while self.count() != count:
            assert time.monotonic() < deadline, f"{self.count()} are running, not {count}"
            time.sleep(0.02)


@pytest.fixture
def sleeper():
    return Sleeper()
