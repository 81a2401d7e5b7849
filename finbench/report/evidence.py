"""What the run folders hold, read once for all the chapters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from finbench.core.hashing import digest
from finbench.harness.run_folder import RunFolder
from finbench.harness.trial import Json
from finbench.report import cells
from finbench.report.blocks import Cell, Column
from finbench.runs.scoring import Played, Scoreboard, merged_tracks, scoreboard
from finbench.runs.transcript import read_journal
from finbench.tracks.track import labels


@dataclass(frozen=True)
class Disclosure:
    """What the user has asked to publish, beyond the scores."""

    text: bool = False
    """Documents and data, which may be licensed, and the replies that may quote them."""
    answers: bool = False


@dataclass(frozen=True)
class Board:
    """One track's results, from the runs that asked the same questions."""

    name: str
    """The track's, with its run folder if the page has another board of that track."""
    played: Played
    scores: Scoreboard

    @property
    def title(self) -> str:
        return f"{self.name} · {self.scores.title}"

    @property
    def tags(self) -> list[str]:
        return [cells.SIMULATED] * self.scores.simulated

    @property
    def cell(self) -> Cell:
        return cells.track(self.name, self.scores.simulated)

    @property
    def column(self) -> Column:
        """For a table with a column for each track."""
        title = self.title + "".join(f" ({tag})" for tag in self.tags)
        return cells.ranged(title, self.name + "_simulated" * self.scores.simulated)

    def labels(self, model: str) -> list[str]:
        """Those that hold whichever events are scored."""
        return labels(self.played.cards[model], simulated_data=self.scores.simulated)

    def anchor(self, model: str) -> str:
        return f"behind-{digest(self.name, model)[:10]}"

    def model_cell(self, model: str, flags: Sequence[str] | None = None) -> Cell:
        return cells.model(model, self.flags[model] if flags is None else flags)

    @cached_property
    def flags(self) -> dict[str, Sequence[str]]:
        return {row.model: getattr(row, "flags", ()) for row in self.scores.rows}

    def journal(self, trial: pd.DataFrame) -> list[Json]:
        """`trial` is one row of the trial table."""
        return read_journal(RunFolder(self._folders[trial["model"].iloc[0]]), trial["trial"].iloc[0])

    @cached_property
    def _folders(self) -> dict[str, Path]:
        jobs = ((job, path) for path in reversed(self.played.runs) for job in RunFolder(path).manifest().jobs)
        return {job.model: path for job, path in jobs if job.track == self.scores.track}


def read_boards(runs: Sequence[RunFolder]) -> list[Board]:
    groups = sorted(merged_tracks(runs), key=lambda played: played.track.name)
    tracks, seen = Counter(played.track.name for played in groups), Counter[str]()
    boards = []
    for played in groups:
        name = played.track.name
        if tracks[name] > 1:
            name += f" in {played.runs[0].resolve().name}"
            seen[name] += 1
            name += f" {seen[name]}" * (seen[name] > 1)
        boards.append(Board(name, played, scoreboard(played)))
    return [board for board in boards if board.scores.rows]
