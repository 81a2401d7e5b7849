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
from typing import Any, NamedTuple

from finbench.harness.sandbox import scratch as folders
from finbench.harness.sandbox.family import Family, reap
from finbench.harness.sandbox.meter import Meter
from finbench.harness.sandbox.output import Output
from finbench.harness.sandbox.records import MB, CommandResult, Launch, Limits, SandboxError
from finbench.harness.sandbox.shell import COMMAND, start

# Looks at the limits grow rarer as a command goes on: at the first rate they take 8% of a core.
_FIRST_LOOK_SECONDS, _LONGEST_LOOK_SECONDS = 0.02, 0.1
KILLED = 128 + 9
_START_SECONDS = 60
_HASTE_SECONDS = 0.003


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(8) + message


def main(parent: int, kit: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    warden = None
    try:
        while message := _receive(parent):
            if warden is None:
                warden = Warden(parent, Path(kit), json.loads(message))
            else:
                print(json.dumps(asdict(warden.run(message))), flush=True)
                # Unless the next message is on its way, the model is thinking, and the next shell can start meanwhile.
                if not select.select([0], [], [], _HASTE_SECONDS)[0]:
                    warden.start_spare()
    except (EOFError, BrokenPipeError):  # finbench is gone, and cannot clear up
        folders.remove_scratch(Path(kit))
    except (OSError, SandboxError, subprocess.TimeoutExpired) as error:
        sys.exit(str(error))
    finally:
        if warden:
            warden.end_spare()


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


class _Spare(NamedTuple):
    """A confined shell that waits for its cue. None of a model's code has run in it."""

    launcher: int
    cue: int
    reader: int
    setting: tuple[int, ...]


class Warden:
    def __init__(self, parent: int, kit: Path, orders: dict[str, Any]) -> None:
        self._parent, self._kit = parent, kit
        self._scratch = Path(orders["scratch"])
        self._launch, self._limits = Launch(**orders["launch"]), Limits(**orders["limits"])
        self._family = Family()
        self._spare: _Spare | None = None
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
        launcher, reader = self._begin(command, meter)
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

    def start_spare(self) -> None:
        if self._launch.stop_argv:  # An idle container is too dear to keep.
            return
        folders.repair(self._scratch, self._launch.data_link)
        meter, (listener, cue) = Meter(self._scratch, self._limits), os.pipe()
        launcher, reader = self._start(meter, listener, waits=True)
        os.close(listener)
        self._spare = _Spare(launcher, cue, reader, self._setting(meter))

    def end_spare(self) -> None:
        spare, self._spare = self._spare, None
        if spare:
            os.close(spare.cue)
            os.close(spare.reader)
            self._family.end()

    def _begin(self, command: bytes, meter: Meter) -> tuple[int, int]:
        """The launcher's process id, and the descriptor of its output."""
        with (self._kit / COMMAND).open("w+b") as script:
            os.fchmod(script.fileno(), 0o644)
            script.write(command)
            script.seek(0)
            spare = self._spare
            if spare and spare.setting == self._setting(meter) and reap() == {}:
                with suppress(BrokenPipeError):
                    os.write(spare.cue, b"\n")
                    os.close(spare.cue)
                    self._spare = None
                    return spare.launcher, spare.reader
            self.end_spare()
            return self._start(meter, script.fileno(), waits=False)

    def _start(self, meter: Meter, source: int, *, waits: bool) -> tuple[int, int]:
        reader, writer = os.pipe()
        launcher = start(self._launch, self._limits, meter.file_bytes, source, writer, waits=waits)
        os.close(writer)
        return launcher, reader

    def _setting(self, meter: Meter) -> tuple[int, ...]:
        """What a shell was started under. The host may replace or fill the scratch folder between commands."""
        mounted = (self._scratch, self._scratch / folders.TEMPORARY)
        return (meter.file_bytes, *(part for path in mounted for part in (path.stat().st_ino, path.stat().st_ctime_ns)))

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
