"""Starts the confined shell that runs one command."""

import os
import signal
import sys
from pathlib import Path

from finbench.harness.sandbox.libc import prctl
from finbench.harness.sandbox.output import STARTED
from finbench.harness.sandbox.records import Launch, Limits
from finbench.harness.sandbox.seccomp import install
from finbench.harness.sandbox.standin import become

COMMAND = "command"
SPARE_PROCESSES = 8  # the kernel's cap lies just past the limit, so that the meter sees it crossed and can name it
_PR_SET_PDEATHSIG = 1


def start(launch: Launch, limits: Limits, file_bytes: int, command: int, output: int, *, waits: bool) -> int:
    """Run the text in descriptor `command`, writing to descriptor `output`. Returns the launcher's process id.

    A shell that `waits` takes a line from `command` as its cue, and then runs the text in the kit's COMMAND file.
    """
    argv = [*launch.argv, "/bin/bash", "--norc", "-c", _script(launch, limits, file_bytes, waits), "bash"]
    streams = [(command, 0), (output, 1), (output, 2)]
    # Python ignores these two, and a child would inherit that: `yes | head` would complain.
    ignored = (signal.SIGPIPE, signal.SIGXFSZ)
    if launch.landlock is None:
        actions: list[tuple] = [(os.POSIX_SPAWN_DUP2, *pair) for pair in streams]
        if launch.seccomp_file:
            actions.append((os.POSIX_SPAWN_OPEN, 3, launch.seccomp_file, os.O_RDONLY, 0))
        return os.posix_spawn(argv[0], argv, launch.environment, file_actions=actions, setsigdef=ignored)

    import sandlock

    # sandlock's supervisor starts threads and waits for its child, so each command has a process for it.
    if launcher := os.fork():
        return launcher
    exit_code = 1
    try:
        signal.set_wakeup_fd(-1)
        for number in (*ignored, signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        for pair in streams:
            os.dup2(*pair)
        os.environ.clear()
        if launch.owner is not None:
            become(launch.owner)
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if launch.seccomp_file:
            install(Path(launch.seccomp_file).read_bytes())
        exit_code = sandlock.Sandbox(**launch.landlock, env=launch.environment).run_interactive(argv)
    finally:
        if error := sys.exception():
            os.write(2, f"{error}\n".encode(errors="replace"))
        os._exit(exit_code & 0xFF)  # never back into the warden's own loop


def _script(launch: Launch, limits: Limits, file_bytes: int, waits: bool) -> str:
    """Lowers the shell's own limits for good, then runs the command."""
    # Address space that is reserved and never used counts against -d, so it is only a backstop for the meter.
    caps = {"c": 0, "f": file_bytes // 1024, "d": int(2 * limits.memory_mb + 2048) * 1024}
    if launch.process_cap:
        caps["u"] = int(limits.processes) + SPARE_PROCESSES
    # ulimit fails only where the user's own hard limit is lower still.
    lower = "".join(f"ulimit -{flag} {value}; " for flag, value in caps.items())
    # The kit's programs come first on the PATH, wherever a back end puts it.
    cue = f'read -r _command || exit; exec <"${{PATH%%/bin:*}}/{COMMAND}"; ' if waits else ""
    return (
        f"exec 2>/dev/null; {lower}exec 2>&1; {cue}printf {STARTED}; "
        'IFS= read -r -d "" _command; exec </dev/null; eval "$_command"'
    )
