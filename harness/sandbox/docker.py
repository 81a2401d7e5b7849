"""A container for each command, for macOS. Never run against a real engine: the self-check decides."""

import csv
import io
import os
import platform
import shlex
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from finbench.harness.sandbox.backend import Backend
from finbench.harness.sandbox.libraries import distributions
from finbench.harness.sandbox.records import Launch, SandboxError, Workspace
from finbench.harness.sandbox.scratch import DATA, TEMPORARY
from finbench.harness.sandbox.view import KIT, WORK, variables

_ENGINE_SECONDS = 15
# What the client needs to find its engine. None of it enters the container.
_CLIENT_VARIABLES = ("PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG")
_PROXIES = ("http_proxy", "https_proxy", "ftp_proxy", "all_proxy")


def dockerfile() -> str:
    """An image with the host's versions of Python and the libraries, and without finbench."""
    pins = " ".join(f"{name}=={installed.version}" for name, installed in sorted(distributions().items()))
    return f"FROM python:{platform.python_version()}-slim\nRUN pip install --no-cache-dir {pins}\n"


def image() -> str:
    return f"finbench-sandbox:{sha256(dockerfile().encode()).hexdigest()[:12]}"


class Docker(Backend):
    name = "docker"
    lacks = (
        "testing: it has never been run against a real Docker engine",
        "a host service on macOS, where a Unix socket cannot be shared with a container",
        "the name of the limit when memory or processes run out",
        "a count of deleted files that are still open against the disk limit",
    )

    @property
    def remedy(self) -> str:
        script = "from finbench.harness.sandbox.docker import dockerfile; print(dockerfile())"
        return f"start Docker and run: {shlex.join([sys.executable, '-c', script])} | docker build -t {image()} -"

    def launch(self, workspace: Workspace, kit: Path) -> Launch:
        docker = shutil.which("docker")
        if docker is None:
            raise SandboxError("docker is not installed")
        if workspace.service is not None and sys.platform != "linux":
            raise SandboxError("this task needs a host service, which Docker can offer only on Linux")
        client = {name: os.environ[name] for name in _CLIENT_VARIABLES if name in os.environ}
        _require_image(docker, client)
        limits, temporary = workspace.limits, workspace.scratch / TEMPORARY
        argv = [docker, "run", "--rm", "--interactive", "--init", "--pull=never", "--log-driver=none"]
        argv += [f"--name={kit.name}", "--hostname=sandbox", "--network=none", "--read-only", "--cap-drop=ALL"]
        argv += ["--security-opt=no-new-privileges", f"--user={os.getuid()}:{os.getgid()}"]
        argv += [f"--memory={int(limits.memory_mb)}m", f"--memory-swap={int(limits.memory_mb)}m"]
        argv += [f"--pids-limit={int(limits.processes)}", f"--workdir={WORK}"]
        argv += [_mount(workspace.scratch, WORK), _mount(workspace.data, f"{WORK}/{DATA}", "readonly")]
        argv += [_mount(temporary, "/tmp"), *([_mount(kit, KIT, "readonly")] if workspace.service else [])]
        # The client would otherwise copy its proxy settings, passwords and all, into the container.
        argv += [f"--env={name}=" for proxy in _PROXIES for name in (proxy, proxy.upper())]
        inside = [f"{name}={value}" for name, value in variables(workspace).items()]
        return Launch(
            [*argv, image(), "env", "-i", *inside],
            client,
            process_cap=False,
            stop_argv=[docker, "rm", "--force", kit.name],
        )


def _require_image(docker: str, client: dict[str, str]) -> None:
    try:
        listing = subprocess.run(
            [docker, "images", "--quiet", image()],
            env=client,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ENGINE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SandboxError(f"the Docker engine did not answer in {_ENGINE_SECONDS} s") from None
    if listing.returncode:
        raise SandboxError("no Docker engine answers")
    if not listing.stdout.strip():
        raise SandboxError("its image has not been built")


def _mount(source: Path, target: str, *options: str) -> str:
    """Docker reads this option as a line of CSV, so a comma in a folder's name has to be quoted."""
    line = io.StringIO()
    csv.writer(line).writerow(["type=bind", f"source={source}", f"target={target}", *options])
    return "--mount=" + line.getvalue().removesuffix("\r\n")
