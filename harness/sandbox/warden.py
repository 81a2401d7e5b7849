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
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from finbench.harness.sandbox import scratch as folders
from finbench.harness.sandbox.family import Family, reap
from finbench.harness.sandbox.meter import Meter
from finbench.harness.sandbox.output import STARTED, Output
from finbench.harness.sandbox.records import MB, CommandResult, Launch, Limits, SandboxError

LOOK_SECONDS = 0.02
KILLED = 128 + 9
_SPARE_PROCESSES = 8  # the kernel's cap lies just past the limit, so that the meter sees it crossed and can name it


def frame(message: bytes) -> bytes:
    return len(message).to_bytes(8) + message


def main(parent: int, kit: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        warden = None
        while message := _receive(parent):
            try:
                if warden is None:
                    warden = Warden(parent, Path(kit), json.loads(message))
                else:
                    print(json.dumps(asdict(warden.run(message))), flush=True)
            except (OSError, SandboxError, subprocess.TimeoutExpired) as error:
                if isinstance(error, BrokenPipeError):
                    raise
                sys.exit(str(error))
    except (EOFError, BrokenPipeError):  # finbench is gone, and cannot clear up
        folders.remove_scratch(Path(kit))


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


class Warden:
    def __init__(self, parent: int, kit: Path, orders: dict) -> None:
        self._parent, self._kit = parent, kit
        self._scratch = Path(orders["scratch"])
        self._launch, self._limits = Launch(**orders["launch"]), Limits(**orders["limits"])
        self._family = Family()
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
        began = time.monotonic()
        reader, writer = os.pipe()
        with tempfile.TemporaryFile(dir=self._kit) as script:
            script.write(command)
            script.seek(0)
            launcher = self._start(self._shell(meter.file_bytes), script.fileno(), writer)
        os.close(writer)
        exit_code = None
        try:
            exit_code, limit = self._watch(launcher, reader, output, meter, began + self._limits.command_seconds)
        finally:
            self._end(launcher, running=exit_code is None)
        while chunk := os.read(reader, MB):
            output.add(chunk)
        os.close(reader)
        seconds = time.monotonic() - began
        if exit_code is None:
            return CommandResult(output.text(), KILLED, seconds, limit)
        if not output.started:
            raise SandboxError(output.complaint() or f"the shell did not start (status {exit_code})")
        limit = "disk" if meter.overfilled() else None
        return CommandResult(output.text(), exit_code if exit_code >= 0 else 128 - exit_code, seconds, limit)

    def _shell(self, file_bytes: int) -> list[str]:
        """A shell that lowers its own limits for good, then runs the command that waits on its standard input."""
        # Address space that is reserved and never used counts against -d, so it is only a backstop for the meter.
        caps = {"c": 0, "f": file_bytes // 1024, "d": int(2 * self._limits.memory_mb + 2048) * 1024}
        if self._launch.process_cap:
            caps["u"] = int(self._limits.processes) + _SPARE_PROCESSES
        # ulimit fails only where the user's own hard limit is lower still.
        lower = "".join(f"ulimit -{flag} {value}; " for flag, value in caps.items())
        script = (
            f"exec 2>/dev/null; {lower}echo 1000 >/proc/self/oom_score_adj; exec 2>&1; printf {STARTED}; "
            'IFS= read -r -d "" _command; exec </dev/null; eval "$_command"'
        )
        return ["bash", "--norc", "-c", script]

    def _start(self, shell: list[str], script: int, writer: int) -> int:
        launch = self._launch
        streams = [(script, 0), (writer, 1), (writer, 2)]
        actions: list[tuple] = [(os.POSIX_SPAWN_DUP2, *pair) for pair in streams]
        if launch.seccomp_file:
            actions.append((os.POSIX_SPAWN_OPEN, 3, launch.seccomp_file, os.O_RDONLY, 0))
        # Python ignores these two, and a child would inherit that: `yes | head` would complain.
        restore = (signal.SIGPIPE, signal.SIGXFSZ)
        argv = [*launch.argv, *shell]
        return os.posix_spawn(argv[0], argv, launch.environment, file_actions=actions, setsigdef=restore)

    def _watch(
        self, launcher: int, reader: int, output: Output, meter: Meter, deadline: float
    ) -> tuple[int | None, str | None]:
        """Wait for the command's exit code, or for a reason to end it: a limit, or word from finbench."""
        sources = [0, self._child_ended, reader]
        look = time.monotonic() + LOOK_SECONDS
        while True:
            ready = select.select(sources, [], [], max(0, min(look, deadline) - time.monotonic()))[0]
            if reader in ready:
                if chunk := os.read(reader, MB):
                    output.add(chunk)
                else:
                    sources.remove(reader)
            if self._child_ended in ready:
                os.read(self._child_ended, 4096)
                if launcher in (codes := reap() or {}):
                    return codes[launcher], None
            if 0 in ready or os.getppid() != self._parent:
                return None, None
            if time.monotonic() >= deadline:
                return None, "time"
            if time.monotonic() >= look:
                threads = self._family.threads()
                threads.pop(launcher, None)
                if limit := meter.exceeded(threads):
                    return None, limit
                look = time.monotonic() + LOOK_SECONDS

    def _end(self, launcher: int, running: bool) -> None:
        if running:
            with suppress(ProcessLookupError):
                os.kill(launcher, signal.SIGKILL)
        self._family.end()
        if running and self._launch.stop_argv:
            subprocess.run(self._launch.stop_argv, env=self._launch.environment, capture_output=True, timeout=60)
