"""What goes into a sandbox and what comes out."""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from finbench.core.errors import FinbenchError, InputError

MB = 1 << 20

Service = Callable[[dict[str, Any]], Awaitable[dict[str, Any]]]


class SandboxError(FinbenchError):
    """The sandbox itself failed. Nothing that a command does or prints raises this."""


@dataclass(frozen=True)
class Limits:
    """`disk_mb` bounds the episode's scratch folder; the rest bound one command with all that it starts."""

    command_seconds: float = 120
    memory_mb: int = 4096
    processes: int = 256  # threads count too
    disk_mb: int = 2048
    output_bytes: int = 16_000

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < math.inf:
                raise InputError(f"the sandbox limit {name} must be a positive number, not {value}")


@dataclass(frozen=True)
class Workspace:
    """One episode's folders on the host. Inside, `scratch` is the working directory and `data` is `data/`."""

    data: Path
    scratch: Path
    limits: Limits = Limits()
    service: Service | None = None
    programs: Mapping[str, str] = field(default_factory=dict)
    """Scripts by name, which a command finds on its PATH: the clients of `service`. Files may lie in folders too."""


@dataclass(frozen=True)
class CommandResult:
    output: str
    exit_code: int
    seconds: float
    limit: str | None = None  # "time", "memory", "disk" or "processes"
    cpu_seconds: float = 0.0  # not measured under Docker


@dataclass(frozen=True)
class Diagnosis:
    """Whether a back end passed its self-check here. `remedy` is empty when it did."""

    name: str
    works: bool
    detail: str
    remedy: str
    lacks: tuple[str, ...]


@dataclass(frozen=True)
class Launch:
    """How the warden starts a confined shell. It travels as JSON."""

    argv: list[str]  # ends where the shell's own arguments begin
    environment: dict[str, str]
    owner: int | None = None  # the user id that commands run under, when it is not ours
    process_cap: bool = True  # whether RLIMIT_NPROC would count this sandbox's processes alone
    data_link: str | None = None  # `data` is a link to this folder; otherwise it is a mount point
    seccomp_file: str | None = None  # installed before sandlock starts, or else descriptor 3 of `argv`
    landlock: dict[str, Any] | None = None  # arguments of sandlock.Sandbox, which then runs `argv`
    stop_argv: list[str] = field(default_factory=list)  # ends a command that does not run as our descendant
