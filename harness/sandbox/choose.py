"""Finds a back end that works here. There is no unconfined one to fall back on."""

import os

from finbench.core.errors import InputError
from finbench.core.text import one_line, printable
from finbench.harness.sandbox.backend import Backend
from finbench.harness.sandbox.bubblewrap import Bubblewrap
from finbench.harness.sandbox.docker import Docker
from finbench.harness.sandbox.landlock import Sandlock
from finbench.harness.sandbox.records import Diagnosis, SandboxError
from finbench.harness.sandbox.selfcheck import self_check

VARIABLE = "FINBENCH_SANDBOX"
BACKENDS: tuple[Backend, ...] = (Bubblewrap(), Sandlock(), Docker())


async def choose_backend(name: str | None = None) -> Backend:
    """The first back end that passes its self-check, among those that `name` and FINBENCH_SANDBOX both allow."""
    wanted, setting = _known(name, "the sandbox"), _setting()
    failures = []
    for backend in BACKENDS:
        if wanted in (None, backend.name) and setting in (None, backend.name):
            diagnosis = await _examine(backend)
            if diagnosis.works:
                return backend
            failures.append(diagnosis)
    if not failures:
        cause = f"{VARIABLE} is {setting}; unset it to get one" if setting else "the name 'none' rules them all out"
        raise SandboxError(f"no sandbox: {cause}")
    causes = "; ".join(f"{failure.name}: {failure.detail}" for failure in failures)
    remedies = "; or ".join(dict.fromkeys(failure.remedy for failure in failures))
    raise SandboxError(f"no sandbox ({causes}). To get one, {remedies}")


async def diagnose() -> list[Diagnosis]:
    """Every back end, in order of preference. One that FINBENCH_SANDBOX rules out is not tried."""
    setting = _setting()
    return [
        await _examine(backend)
        if setting in (None, backend.name)
        else Diagnosis(backend.name, False, f"not tried: {VARIABLE} is {setting}", f"unset {VARIABLE}", backend.lacks)
        for backend in BACKENDS
    ]


async def _examine(backend: Backend) -> Diagnosis:
    try:
        if os.name != "posix":
            return Diagnosis(backend.name, False, "it cannot run on Windows", "run finbench in WSL 2", backend.lacks)
        await self_check(backend)
    except SandboxError as error:
        detail = one_line(str(error).removeprefix(f"the {backend.name} sandbox failed: "))
        return Diagnosis(backend.name, False, detail, backend.remedy, backend.lacks)
    return Diagnosis(backend.name, True, "passed its self-check", "", backend.lacks)


def _setting() -> str | None:
    return _known(os.environ.get(VARIABLE), VARIABLE)


def _known(name: str | None, source: str) -> str | None:
    names = [*(backend.name for backend in BACKENDS), "none"]
    cleaned = (name or "").strip().lower()
    if cleaned and cleaned not in names:
        raise InputError(f"{source} must be one of {', '.join(names)}, not '{one_line(printable(cleaned), 40)}'")
    return cleaned or None
