"""The process that starts, watches and ends one episode's commands.

It is apart from finbench so that it can adopt a command's orphans, keep the watching off the event loop, and
clear up when finbench is killed. It reads messages on standard input, each after its length: first its orders,
then commands. An empty message dismisses it, at any time. It answers each command with one line of JSON.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from finbench.harness.sandbox import scratch as folders
from finbench.harness.sandbox.family import Family, reap
from finbench.harness.sandbox.meter import Meter
from finbench.harness.sandbox.output import Output
from finbench.harness.sandbox.records import MB, CommandResult, Launch, Limits, SandboxError
from finbench.harness.sandbox.shell import start

# Looks at the limits grow rarer as a command goes on: at the first rate they take 8% of a core.
_FIRST_LOOK_SECONDS, _LONGEST_LOOK_SECONDS = 0.02, 0.1
KILLED = 128 + 9
_START_SECONDS = 60


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(8) + message


def main(parent: int, kit: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        warden = None
        while message := _receive(parent):
            if warden is None:
                warden = Warden(parent, Path(kit), json.loads(message))
            else:
                print(json.dumps(asdict(warden.run(message))), flush=True)
    except (EOFError, BrokenPipeError):  # finbench is gone, and cannot clear up
        folders.remove_scratch(Path(kit))
    except (OSError, SandboxError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))


def _receive(parent: int) -> bytes:
    def read(count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if select.select([0], [], [], 1)[0]:
                if not (chunk := os.read(0, min(count - len(data), MB))):
                    raise EOFError
                data += chunk
            elif os.getppid() != parent:  # a fork of finbench may hold the pipe open
                raise EOFError
        return bytes(data)

    return read(int.from_bytes(read(8)))


def _children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


class Warden:
    def __init__(self, parent: int, kit: Path, orders: dict[str, Any]) -> None:
        self._parent, self._kit = parent, kit
        self._scratch = Path(orders["scratch"])
        self._launch, self._limits = Launch(**orders["launch"]), Limits(**orders["limits"])
        self._family = Family()
        with suppress(OSError):  # commands inherit this: if the machine runs out of memory, they go before finbench
            Path("/proc/self/oom_score_adj").write_text("500")
        self._child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        folders.repair(self._scratch, self._launch.data_link)
        if self._launch.owner is not None:
            folders.hand_over(self._scratch, self._launch.owner)

    def run(self, command: bytes) -> CommandResult:
        folders.repair(self._scratch, self._launch.data_link)
        meter, output = Meter(self._scratch, self._limits), Output(int(self._limits.output_bytes))
        began, cpu_before = time.monotonic(), _children_cpu_seconds()
        reader, writer = os.pipe()
        with (self._kit / "command").open("w+b") as script:
            script.write(command)
            script.seek(0)
            launcher = start(self._launch, self._limits, meter.file_bytes, script.fileno(), writer)
        os.close(writer)
        exit_code = None
        try:
            exit_code, limit = self._watch(launcher, reader, output, meter)
        finally:
            self._end(launcher, running=exit_code is None)
        os.set_blocking(reader, False)
        with suppress(BlockingIOError):
            while chunk := os.read(reader, MB):
                output.add(chunk)
        os.close(reader)
        seconds, cpu_seconds = time.monotonic() - began, _children_cpu_seconds() - cpu_before
        if exit_code is None:
            # The kernel forgets the time of processes that die with their namespace.
            return CommandResult(output.text(), KILLED, seconds, limit, max(cpu_seconds, seconds))
        if not output.started:
            raise SandboxError(output.complaint() or f"the shell did not start (status {exit_code})")
        limit = "disk" if meter.overfilled() else None
        status = exit_code if exit_code >= 0 else 128 - exit_code
        return CommandResult(output.text(), status, seconds, limit, cpu_seconds)

    def _watch(self, launcher: int, reader: int, output: Output, meter: Meter) -> tuple[int | None, str | None]:
        """Wait for the command's exit code, or for a reason to end it: a limit, or word from finbench."""
        sources = [0, self._child_ended, reader]
        pause = _FIRST_LOOK_SECONDS
        look, deadline = time.monotonic() + pause, time.monotonic() + _START_SECONDS
        while True:
            ready = select.select(sources, [], [], max(0, min(look, deadline) - time.monotonic()))[0]
            if reader in ready:
                waiting = not output.started
                output.add(chunk := os.read(reader, MB))
                if not chunk:
                    sources.remove(reader)
                if waiting and output.started:  # the sandbox's own start is not on the model's clock
                    deadline = time.monotonic() + self._limits.command_seconds
            if self._child_ended in ready:
                os.read(self._child_ended, 4096)
                if launcher in (codes := reap() or {}):
                    return codes[launcher], None
            if 0 in ready or os.getppid() != self._parent:
                return None, None
            if time.monotonic() >= deadline:
                if not output.started:
                    raise SandboxError(f"the shell did not start in {_START_SECONDS} s")
                return None, "time"
            if time.monotonic() >= look:
                threads = self._family.threads()
                threads.pop(launcher, None)
                if limit := meter.exceeded(threads):
                    return None, limit
                pause = min(1.1 * pause, _LONGEST_LOOK_SECONDS)
                look = time.monotonic() + pause

    def _end(self, launcher: int, running: bool) -> None:
        if running:
            with suppress(ProcessLookupError):
                os.kill(launcher, signal.SIGKILL)
        self._family.end()
        if running and self._launch.stop_argv:
            subprocess.run(self._launch.stop_argv, env=self._launch.environment, capture_output=True, timeout=60)
