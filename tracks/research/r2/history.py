"""A trajectory's research state, which is nothing but its journalled experiments applied in order."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from finbench.graders.factors.rule import Pool, Quality
from finbench.harness.trial import Json
from finbench.tracks.research.lab import Experiment
from finbench.tracks.research.r2.budget import Resources

Files = dict[str, str]
INVALID = "invalid"
"""The verdict on what is no expression. The others are the pool's."""


@dataclass(frozen=True)
class Evaluation:
    expression: str
    verdict: str
    gain: float
    gain_delayed: float
    was_full: bool
    pool: Pool
    """Afterwards."""
    used: Resources
    """With this evaluation."""


@dataclass
class Batch:
    """Candidates that were screened with no submission between them."""

    pool: Pool
    evaluations_before: int
    expressions: list[str] = field(default_factory=list)


@dataclass
class History:
    capacity: int
    versions: list[Files] = field(default_factory=list)
    """Of the capabilities. The first is what the trajectory began with."""
    pool: Pool = field(default_factory=Pool)
    evaluations: list[Evaluation] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """What the agent was told of each candidate."""
    last_used: Resources = field(default_factory=Resources)

    @classmethod
    def of(cls, experiments: Iterable[Experiment], capacity: int) -> "History":
        history = cls(capacity)
        for experiment in experiments:
            history.apply(experiment)
        return history

    def apply(self, experiment: Experiment) -> None:
        if experiment.command == "capabilities":
            self.versions.append(json.loads(experiment.files["-"]))
            return
        for entry in experiment.record["candidates"]:
            self.lines.append(entry["line"])
            self.last_used = Resources(**entry["used"])
            if experiment.command == "submit":
                self._submitted(entry)
            elif entry["verdict"] != INVALID:
                if not self.batches or self.batches[-1].evaluations_before < len(self.evaluations):
                    self.batches.append(Batch(self.pool, len(self.evaluations)))
                self.batches[-1].expressions.append(entry["expression"])

    def _submitted(self, entry: Json) -> None:
        before = self.pool
        if "weights" in entry:
            members = [*before.members, entry["expression"]]
            if entry["evicted"]:
                members.remove(entry["evicted"])
            self.pool = Pool(tuple(members), tuple(entry["weights"]), Quality(**entry["quality"]))
        now, then = self.pool.quality, before.quality
        gains = now.ic - then.ic, now.ic_delayed - then.ic_delayed
        was_full = len(before.members) == self.capacity
        self.evaluations.append(
            Evaluation(entry["expression"], entry["verdict"], *gains, was_full, self.pool, self.last_used)
        )
