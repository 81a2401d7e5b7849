"""Linux namespaces, through bubblewrap."""

import platform
import re
import shutil
import sys
from pathlib import Path

from finbench.harness.sandbox.backend import Backend
from finbench.harness.sandbox.records import Launch, SandboxError, Workspace
from finbench.harness.sandbox.scratch import DATA, TEMPORARY
from finbench.harness.sandbox.seccomp import syscall_filter
from finbench.harness.sandbox.standin import setpriv, stand_in
from finbench.harness.sandbox.view import KIT, WORK, build_environment, host_view, variables


class Bubblewrap(Backend):
    name = "bubblewrap"

    @property
    def remedy(self) -> str:
        if shutil.which("bwrap"):
            return "allow bwrap to create namespaces (AppArmor on Ubuntu 24.04 and most containers forbid it)"
        return "install bubblewrap on Linux (apt install bubblewrap, dnf install bubblewrap)"

    def launch(self, workspace: Workspace, kit: Path) -> Launch:
        if sys.platform != "linux":
            raise SandboxError("it needs Linux")
        bwrap = shutil.which("bwrap")
        if bwrap is None:
            raise SandboxError("bwrap is not installed")
        owner = stand_in()
        user = owner or 1000
        environment = variables(workspace) | build_environment(kit, _inside)
        (kit / "seccomp").write_bytes(syscall_filter())
        (kit / "passwd").write_text(f"analyst:x:{user}:{user}::{WORK}:/bin/bash\n")
        (kit / "group").write_text(f"analyst:x:{user}:\n")
        (kit / "hosts").write_text("127.0.0.1 localhost sandbox\n")

        argv = [bwrap, "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
        argv += ["--hostname", "sandbox", "--die-with-parent", "--new-session", "--seccomp", "3", "--cap-drop", "ALL"]
        if owner is None:
            argv += ["--unshare-user", "--uid", str(user), "--gid", str(user)]
        else:  # what setpriv needs in order to give up root
            for capability in ("SETUID", "SETGID", "SETPCAP", "DAC_OVERRIDE"):
                argv += ["--cap-add", f"CAP_{capability}"]
        argv += [*_mounts(workspace, kit), "--chdir", WORK, "--", *(setpriv(owner) if owner else [])]
        return Launch(
            argv,
            environment,
            owner=owner,
            process_cap=owner is not None or _counts_processes_by_namespace(),
            seccomp_file=str(kit / "seccomp"),
        )


def _mounts(workspace: Workspace, kit: Path) -> list[str]:
    view, temporary = host_view(workspace), workspace.scratch / TEMPORARY
    options: list[tuple[str | Path, ...]] = [
        ("--proc", "/proc", "--dev", "/dev"),
        ("--bind", workspace.scratch, WORK),
        ("--ro-bind", workspace.data, f"{WORK}/{DATA}"),
        ("--bind", temporary, "/tmp", "--bind", temporary, "/dev/shm"),
        ("--ro-bind", kit, KIT),
        *(("--symlink", f"{KIT}/{name}", f"/etc/{name}") for name in ("passwd", "group", "hosts")),
        *(("--ro-bind", path, _inside(path)) for path in view.readable),
        *(("--symlink", target, link) for link, target in view.links.items()),
        *(("--tmpfs", _inside(path)) for path in view.hidden),
        *(("--ro-bind", path, _inside(path)) for path in view.libraries),
        # A tmpfs would otherwise be a place to write half the machine's memory.
        *(("--remount-ro", path) for path in [*map(_inside, view.hidden), Path("/proc"), Path("/dev"), Path("/")]),
    ]
    return [str(word) for option in options for word in option]


def _inside(path: Path) -> Path:
    """Where a host path is mounted: in its own place, unless a command could then tamper with the way there."""
    taken = any(path.is_relative_to(folder) for folder in ("/tmp", "/dev", WORK, KIT))
    return Path(f"/host{path}") if taken else path


def _counts_processes_by_namespace() -> bool:
    """Before Linux 5.14, RLIMIT_NPROC counted all that the user runs on the machine."""
    return tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (5, 14)
