"""All that a trial may touch while it is played: its model, a sandbox and the journal.

Whatever the journal already holds for the trial is replayed and not done again, so a track's `play` is written
as if it always ran from start to finish.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from finbench.core.hashing import digest
from finbench.harness.calls import Caller, reply_from_json
from finbench.harness.ledger import Entry, Kind, Ledger
from finbench.harness.models.chat import Reply, Request
from finbench.harness.sandbox import (
    Backend,
    CommandResult,
    Limits,
    Sandbox,
    SandboxError,
    Workspace,
    remove_scratch,
    snapshot_scratch,
)
from finbench.harness.trial import Json, Trial

Shell = Callable[[str], Awaitable[CommandResult]]


@dataclass(frozen=True)
class Bench:
    """What the trials of one run share."""

    ledger: Ledger
    folder: Path
    backend: Backend | None = None
    command_slots: asyncio.Semaphore = field(default_factory=asyncio.Semaphore)
    """Commands take turns at the cores, so that a time limit means the same at any concurrency."""


class Context:
    def __init__(self, trial: Trial, caller: Caller, bench: Bench) -> None:
        self.trial = trial
        self._caller = caller
        self._bench = bench
        self._ledger = bench.ledger
        self._used_scratch = False
        self._parent = None if trial.parent is None else self._ledger.entry(trial.parent).body
        self._recorded: dict[tuple[Kind, str], deque[Entry]] = defaultdict(deque)
        for entry in self._ledger.entries(trial.id):
            self._recorded[entry.kind, entry.key].append(entry)

    async def ask(self, request: Request) -> Reply:
        key = digest(request.messages, request.tools, request.schema)
        if recorded := self._replay(Kind.REPLY, key):
            return reply_from_json(recorded.body)
        return await self._caller.call(self.trial, replace(request, replicate=self.trial.seed), key)

    @asynccontextmanager
    async def shell(
        self, data: Path, limits: Limits, service: Callable[[Json], Awaitable[Json]] | None = None
    ) -> AsyncIterator[Shell]:
        """Yield a function that runs a command in this trial's sandbox, which opens only if one has to run."""
        self._used_scratch = True
        sandbox: Sandbox | None = None
        replayed: list[str] = []

        async def run(command: str) -> CommandResult:
            nonlocal sandbox
            key = digest(command)
            if recorded := self._replay(Kind.COMMAND, key):
                replayed.append(command)
                return CommandResult(**recorded.body["result"])
            async with self._bench.command_slots:
                sandbox = sandbox or await self._open(stack, Workspace(data, self._scratch, limits, service), replayed)
                result = await sandbox.run(command)
            self._ledger.append(self.trial, Kind.COMMAND, key, {"command": command, "result": asdict(result)})
            return result

        async with AsyncExitStack() as stack:
            yield run

    def log_experiment(self, experiment: Json) -> None:
        key = digest(experiment)
        if not self._replay(Kind.EXPERIMENT, key):
            self._ledger.append(self.trial, Kind.EXPERIMENT, key, experiment)

    async def checkpoint(self, state: Json) -> int:
        """Save `state` and the scratch folder for other trials to branch from, and return the journal position."""
        key = digest(state)
        if recorded := self._replay(Kind.CHECKPOINT, key):
            return recorded.position
        number = sum(entry.kind is Kind.CHECKPOINT for entry in self._ledger.entries(self.trial.id))
        name = f"{self.trial.id}-{number}"
        await asyncio.to_thread(self._save_scratch, self._snapshot(name))
        return self._ledger.append(self.trial, Kind.CHECKPOINT, key, {"state": state, "snapshot": name})

    @property
    def inherited(self) -> Json | None:
        """The state saved at the checkpoint from which this trial branches."""
        return None if self._parent is None else self._parent["state"]

    async def discard_scratch(self) -> None:
        if self._used_scratch and self._scratch.exists():
            await asyncio.to_thread(remove_scratch, self._scratch)

    @property
    def _scratch(self) -> Path:
        return self._bench.folder / "scratch" / self.trial.id

    def _snapshot(self, name: str) -> Path:
        return self._bench.folder / "checkpoints" / name

    def _replay(self, kind: Kind, key: str) -> Entry | None:
        entries = self._recorded.get((kind, key))
        return entries.popleft() if entries else None

    async def _open(self, stack: AsyncExitStack, workspace: Workspace, replayed: list[str]) -> Sandbox:
        if self._bench.backend is None:
            raise SandboxError("this track runs commands, and no sandbox was chosen")
        lost = not self._scratch.exists()
        await asyncio.to_thread(self._make_scratch)
        sandbox = await stack.enter_async_context(self._bench.backend.open(workspace))
        # The model remembers files that a copied or cleaned run folder no longer has: make them again.
        for command in replayed if lost else ():
            await sandbox.run(command)
        return sandbox

    def _make_scratch(self) -> None:
        if self._scratch.exists():
            return
        if self._parent is None:
            self._scratch.mkdir(parents=True)
        else:
            _copy_whole(self._snapshot(self._parent["snapshot"]), self._scratch)

    def _save_scratch(self, to: Path) -> None:
        self._used_scratch = True
        self._make_scratch()
        _copy_whole(self._scratch, to)


def _copy_whole(source: Path, to: Path) -> None:
    """A copy that is interrupted must not pass for a whole one."""
    partial = to.with_name(f"{to.name}.partial")
    for leftover in (partial, to):
        if leftover.exists():
            remove_scratch(leftover)
    to.parent.mkdir(exist_ok=True)
    snapshot_scratch(source, partial)
    partial.rename(to)
