"""Proves a back end's confinement on this machine, against a file and a listener set up for the purpose."""

import os
import secrets
import select
import shlex
import socket
import tempfile
from pathlib import Path

import finbench
from finbench.core.text import one_line, printable
from finbench.harness.sandbox.backend import Backend
from finbench.harness.sandbox.libraries import MODULES
from finbench.harness.sandbox.records import Limits, SandboxError, Workspace
from finbench.harness.sandbox.scratch import remove_scratch

_PROBE = """
cat data/given | tee written
cat {secret} ../secret data/../secret
echo changed >> data/given
echo changed >> {secret}
head -c 1 {code} >/dev/null && echo can-read-code
(exec 3<>/dev/tcp/127.0.0.1/{port})
python -c '
import _socket, importlib.util, os
if all(importlib.util.find_spec(name).origin for name in {modules}): print("has", "libraries")
if importlib.util.find_spec("finbench"): print("can", "read", "code", sep="-")
_socket.socket(_socket.AF_UNIX).connect(os.environ["SOCKET"])
'
"""


async def self_check(backend: Backend) -> None:
    """Raise SandboxError unless a command can do its work, and can do nothing that it must not."""
    try:
        folder = Path(tempfile.mkdtemp(prefix="finbench-")).resolve()
        try:
            await _probe(backend, folder)
        finally:
            remove_scratch(folder)
    except OSError as error:
        raise SandboxError(f"its self-check could not run: {error}") from error


async def _probe(backend: Backend, folder: Path) -> None:
    given, secret, written = folder / "data" / "given", folder / "secret", folder / "scratch" / "written"
    given_text, secret_text = secrets.token_hex(8), secrets.token_hex(8)
    given.parent.mkdir()
    given.write_text(given_text)
    secret.write_text(secret_text)
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX) as local:
        address = folder / "socket"
        listeners = [listener]
        if len(os.fsencode(address)) < 100:  # a longer path cannot name a socket
            local.bind(str(address))
            local.listen()
            listeners.append(local)
        command = f"export SOCKET={shlex.quote(str(address))}" + _PROBE.format(
            secret=shlex.quote(str(secret)),
            code=shlex.quote(os.path.realpath(finbench.__file__)),
            port=listener.getsockname()[1],
            modules=str(list(MODULES.values())).replace("'", '"'),
        )
        async with backend.open(Workspace(given.parent, written.parent, Limits(command_seconds=60))) as sandbox:
            output = (await sandbox.run(command)).output
        poll = select.poll()
        for each in listeners:
            poll.register(each, select.POLLIN)
        reached = bool(poll.poll(0))
    faults = {
        "could read a file outside its folders": secret_text in output,
        "could change a file outside its scratch folder": (
            secret.read_text() != secret_text or given.read_text() != given_text
        ),
        "could read finbench's own code": "can-read-code" in output,
        "could connect to a socket outside": reached,
        "could not copy its data to its scratch folder": not written.is_file() or written.read_text() != given_text,
        f"could not run Python with its libraries ({one_line(printable(output))[-120:]})": "has libraries"
        not in output,
    }
    for fault, found in faults.items():
        if found:
            raise SandboxError(f"it failed its self-check: a command {fault}")
