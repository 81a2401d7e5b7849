"""A real scheduler and real workers, on 127.0.0.1."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.commands import wait_until

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        found = folder / "scheduler.json"
        self._start("scheduler", "dask_scheduler", "--port", 0, "--scheduler-file", found)
        wait_until(lambda: found.exists() and found.read_text().rstrip().endswith("}"))
        self.address = json.loads(found.read_text())["address"]

    def add_workers(self, **environments):
        for name, variables in environments.items():
            options = ["--no-nanny", "--nthreads", 2, "--local-directory", self.folder / name]
            self._start(name, "dask_worker", self.address, *options, **variables)
        wait_until(lambda: all("Registered to" in (self.folder / f"{name}.log").read_text() for name in environments))

    def kill(self, name):
        process = self.processes.pop(name)
        process.kill()
        process.wait()

    def _start(self, name, module, *arguments, **variables):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *map(str, arguments), *LOOPBACK]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])} | variables
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, env=environment, cwd=self.folder)


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory, working_sandbox):
    pytest.importorskip("distributed")
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    for name in list(cluster.processes):
        cluster.kill(name)


@pytest.fixture
def dask(scheduler):
    yield scheduler
    for name in set(scheduler.processes) - {"scheduler"}:
        scheduler.kill(name)
