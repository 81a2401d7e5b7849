"""Runs a model's commands where they can reach the task's data, a scratch folder and nothing else."""

from finbench.harness.sandbox.backend import Backend, Sandbox
from finbench.harness.sandbox.choose import choose_backend, diagnose
from finbench.harness.sandbox.libraries import library_versions
from finbench.harness.sandbox.records import CommandResult, Diagnosis, Limits, SandboxError, Workspace
from finbench.harness.sandbox.scratch import remove_scratch, sizes_bytes, snapshot_scratch

__all__ = [
    "Backend",
    "CommandResult",
    "Diagnosis",
    "Limits",
    "Sandbox",
    "SandboxError",
    "Workspace",
    "choose_backend",
    "diagnose",
    "library_versions",
    "remove_scratch",
    "sizes_bytes",
    "snapshot_scratch",
]
