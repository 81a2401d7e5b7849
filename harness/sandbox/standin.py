"""Commands never run as root, who is exempt from the process limit and owns the machine's files.

They run under a user id made up for the episode. It keeps one capability, CAP_DAC_OVERRIDE, because root's Python and
root's data are often private to root; the mounts, or Landlock, still decide what can be read and written.
"""

import os
import secrets
import shutil
import struct
from pathlib import Path

from finbench.harness.sandbox.libc import call, prctl
from finbench.harness.sandbox.records import SandboxError

_PR_SET_DUMPABLE, _PR_SET_SECUREBITS, _PR_CAP_AMBIENT = 4, 28, 47
_NO_SETUID_FIXUP, _RAISE, _CAP_DAC_OVERRIDE, _CAPABILITY_VERSION = 4, 2, 1, 0x20080522


def stand_in() -> int | None:
    """The user id for an episode of root's. None for anyone else, including the mere root of a user namespace."""
    if os.geteuid() != 0 or Path("/proc/self/uid_map").read_text().split() != ["0", "0", "4294967295"]:
        return None
    return 0x7000_0000 + secrets.randbelow(0x0FFE_0000)  # far above the ids of people and containers


def setpriv(owner: int) -> list[str]:
    """The prefix that runs a program as `owner`."""
    program = shutil.which("setpriv", path="/usr/bin:/bin")
    if program is None:
        raise SandboxError("running as root needs setpriv, from util-linux")
    return [
        *(program, f"--reuid={owner}", f"--regid={owner}", "--clear-groups", "--securebits=+no_setuid_fixup"),
        *("--inh-caps=-all,+dac_override", "--ambient-caps=-all,+dac_override", "--bounding-set=-all,+dac_override"),
    ]


def become(owner: int) -> None:
    """The same for this process, for sandlock, which forbids these calls once it has started."""
    prctl(_PR_SET_SECUREBITS, _NO_SETUID_FIXUP)
    os.setgroups([])
    os.setgid(owner)
    os.setuid(owner)
    kept = 1 << _CAP_DAC_OVERRIDE
    call("capset", struct.pack("=Ii", _CAPABILITY_VERSION, 0), struct.pack("=6I", kept, kept, kept, 0, 0, 0))
    prctl(_PR_CAP_AMBIENT, _RAISE, _CAP_DAC_OVERRIDE)
    prctl(_PR_SET_DUMPABLE, 1)  # setuid cleared it, and the supervisor must be able to read its child
