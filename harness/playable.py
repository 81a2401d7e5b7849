"""What the harness needs of a track, and the playing of one trial to its ending."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from finbench.harness.context import Context
from finbench.harness.sandbox import SandboxError
from finbench.harness.trial import Ending, Halt, Outcome, Trial


class Playable(Protocol):
    @property
    def wall_clock_seconds(self) -> float | None: ...

    async def play(self, trial: Trial, context: Context) -> Ending: ...

    def reads(self, trial: Trial) -> Sequence[Path]: ...

    def writes(self, trial: Trial) -> Sequence[Path]: ...


async def play_out(track: Playable, trial: Trial, context: Context) -> Ending:
    clock = asyncio.timeout(track.wall_clock_seconds)
    try:
        async with clock:
            return await track.play(trial, context)
    except Halt as halt:
        return halt.ending
    except SandboxError as error:
        return Ending(Outcome.SANDBOX_ERROR, detail=str(error))
    except TimeoutError:
        if not clock.expired():
            raise
        return Ending(Outcome.CENSORED, detail=f"stopped after {track.wall_clock_seconds:g} s of wall-clock time")
