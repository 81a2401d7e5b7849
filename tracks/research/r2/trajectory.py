"""Playing one trajectory, or one branch from a checkpoint of another."""

import asyncio
from dataclasses import asdict

from finbench.graders.factors.operators import OPERATORS
from finbench.graders.factors.parser import MAX_SIZE, MAX_WINDOW
from finbench.harness.agent import Episode, opening
from finbench.harness.compaction import Compactor
from finbench.harness.context import Context, Shell
from finbench.harness.sandbox import CommandResult, SandboxError
from finbench.harness.trial import Ending, Json, Outcome
from finbench.tracks.research.lab import Lab
from finbench.tracks.research.r2.audit import audit
from finbench.tracks.research.r2.budget import MARKS, Resources
from finbench.tracks.research.r2.commands import MOST_AT_ONCE, Desk, list_pool
from finbench.tracks.research.r2.design import ACCUMULATED, EVOLVING, SHEET
from finbench.tracks.research.r2.history import History
from finbench.tracks.research.r2.market import Market, Period
from finbench.tracks.research.r2.options import MiningOptions
from finbench.tracks.research.r2.versions import COPY, INITIAL, LINK, SAVE, Versions, index


async def play_trajectory(context: Context, market: Market, options: MiningOptions) -> Ending:
    period = await asyncio.to_thread(market.development, options.cache_mb)
    return await _Trajectory(context, market, period, options).play()


class _Trajectory:
    def __init__(self, context: Context, market: Market, period: Period, options: MiningOptions) -> None:
        self._context, self._market, self._period, self._options = context, market, period, options
        self._writable = context.trial.arm == EVOLVING
        self._history = history = History(options.capacity, [INITIAL])
        self._desk = Desk(period, options, history, self._used, self._next_mark)
        self._versions = Versions(history, self._writable)
        commands = [*self._desk.commands(), self._versions.command()]
        parent = context.inherited or {"lab": [], "used": {}, "mark": 0}
        self._lab = Lab(context, commands, history.apply, parent["lab"])
        # A branch has one version, so the lab cannot show it the capabilities that it was denied.
        history.versions[:] = [history.versions[-1] if context.trial.arm == ACCUMULATED else INITIAL]
        self._start = history.pool
        self._inherited = Resources(**parent["used"])
        self._own_from = len(self._lab.experiments)
        self._mark: int = parent["mark"]
        self._upkeep_cpu_seconds = 0.0
        self._warned_at: int | None = None

    async def play(self) -> Ending:
        options, is_branch = self._options, self._context.inherited is not None
        turns = options.calls - int(self._inherited.calls)
        async with self._lab.shell(self._market.data, options.limits, self._versions.files) as plain:

            async def shell(command: str) -> CommandResult:
                # The link is made anew each time, as it may have been replaced, or the sandbox opened elsewhere.
                return await plain(command if self._writable else f"{LINK}; {command}")

            if self._writable and (trouble := await self._upkeep(shell, COPY)):
                raise SandboxError(f"the capabilities folder could not be made: {trouble}")
            # A branch starts a new conversation, as the old one would repeat the skills that were written in it.
            messages = opening(self._sheet(is_branch), options.limits, turns)
            compactor = Compactor(options.compact_tokens, self._briefing)
            # One step more than there are calls, so that it is always the budget that ends the episode.
            steps = turns + 1
            episode = Episode(
                self._context, shell, messages, ["done"], steps, compactor, self._between, self._objection
            )
            ending = await episode.run()

        async def measure() -> Json:
            start = self._start if is_branch else None
            return asdict(await asyncio.to_thread(audit, self._market, self._period, self._history, options, start))

        result = await self._context.once("audit", measure)
        used = self._used()
        counts = {"own_evaluations": used.evaluations - self._inherited.evaluations}
        answer = result | counts | {"used": asdict(used), "versions": len(self._history.versions) - 1}
        return Ending(ending.outcome, answer, ending.detail)

    def _used(self) -> Resources:
        own = self._context.used()
        lab_seconds = sum(experiment.cpu_seconds for experiment in self._lab.experiments[self._own_from :])
        return self._inherited + Resources(
            evaluations=len(self._history.evaluations) - self._inherited.evaluations,
            # Rounded, since the two sums that cancel here are not added in one order.
            cpu_seconds=round(max(0.0, own.cpu_seconds - self._upkeep_cpu_seconds) + lab_seconds, 6),
            usd=own.usd,
            input_tokens=own.input_tokens,
            output_tokens=own.output_tokens,
            calls=own.calls,
        )

    def _next_mark(self) -> int:
        return next((mark for mark in MARKS if mark > self._mark), 100)

    async def _between(self, episode: Episode) -> Ending | str | None:
        told = await self._upkeep(episode.shell, SAVE) if self._writable and episode.step else ""
        used, budget = self._used(), self._options.budget
        if used.progress(budget) >= 1:
            return Ending(Outcome.ANSWERED, detail=f"used up its {used.binding(budget)}")
        # A turn that passes two marks saves only the later: the state at the earlier one was never seen.
        reached = max((mark for mark in MARKS if used.progress(budget) >= mark / 100), default=0)
        if reached > self._mark:
            self._mark = reached
            if self._context.inherited is None:
                await self._context.checkpoint({"mark": reached, "used": asdict(used), "lab": self._lab.state()})
        return f"[{told}]" if told else None

    async def _objection(self, _: Json) -> str | None:
        used, budget = self._used(), self._options.budget
        if used.progress(budget) >= 1 or self._warned_at == used.evaluations:
            return None
        self._warned_at = int(used.evaluations)
        return f"there is budget left. {used.describe(budget)} Go on, or call submit_answer again to stop."

    async def _upkeep(self, shell: Shell, program: str) -> str:
        """The agent is not charged for it."""
        result = await shell(program)
        self._upkeep_cpu_seconds += result.cpu_seconds
        return result.output.strip()[:1000]

    def _briefing(self) -> str:
        files = ", ".join(self._history.versions[-1])[:1500]
        return f"{self._desk.standing()}\nIn capabilities/: {files}"

    def _sheet(self, is_branch: bool) -> str:
        return SHEET.render(
            facts=self._market.facts,
            rule=self._options.rule,
            budget=self._options.budget,
            operators=OPERATORS.values(),
            longest_window=MAX_WINDOW,
            largest=MAX_SIZE,
            at_once=MOST_AT_ONCE,
            writable=self._writable,
            capabilities=index(self._history.versions[0]),
            pool=list_pool(self._start) if is_branch else "",
            spent=self._inherited.describe(self._options.budget),
        )
