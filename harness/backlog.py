"""Which of the planned trials are still to be played."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from finbench.core.errors import InputError
from finbench.harness.ledger import Ledger
from finbench.harness.trial import OWN_OUTCOMES, Trial

Planner = Callable[[], Iterable[Trial]]

_FINAL = f"""kind = 'outcome' AND key IN ({", ".join(f"'{outcome}'" for outcome in sorted(OWN_OUTCOMES))})"""
# One string for all is several times as fast as a row, a query or a hash for each trial.
_FINISHED = f"""
SELECT group_concat(
    printf('%s\t%s\t%s\t%d\t%s\t%s\t', track, arm, model, seed, ifnull(parent, 'None'), fingerprint) || item, :between
)
FROM trials WHERE number IN (SELECT trial FROM journal WHERE {_FINAL}) AND number > :after AND number <= :after + :count
"""
_AT_ONCE = 1_000_000  # SQLite's strings end at a gigabyte.
_UNFINISHED = f"""
SELECT track, item, arm, model, seed, fingerprint, parent FROM trials
WHERE number BETWEEN ? AND ? AND NOT EXISTS (SELECT 1 FROM journal WHERE trial = number AND {_FINAL}) ORDER BY number
"""


@dataclass(frozen=True)
class FixedPlan:
    """A plan that does not depend on any answer. Under one key it always has the same trials and fingerprints.

    The ledger notes which of them were open when it first met the key, so a large run resumes without planning again.
    """

    key: str
    trials: Planner


class Backlog:
    def __init__(self, ledger: Ledger) -> None:
        self.passed_over = 0
        self._ledger = ledger
        self._given: set[str] = set()
        self._sizes: dict[str, int] = {}
        """Of the fixed plans that the ledger has not met."""

    def first_round(self, plan: Planner | FixedPlan) -> list[Trial]:
        if not isinstance(plan, FixedPlan):
            return self.missing(plan())
        database = self._ledger.connection
        if noted := database.execute("SELECT size, open FROM plans WHERE key = ?", (plan.key,)).fetchone():
            trials = [Trial(*row) for span in json.loads(noted[1]) for row in database.execute(_UNFINISHED, span)]
            self.passed_over += noted[0] - len(trials)
            return trials
        before, trials = self.passed_over, self.missing(plan.trials())
        self._sizes[plan.key] = self.passed_over - before + len(trials)
        return trials

    def next_round(self, plan: Planner | FixedPlan) -> list[Trial]:
        return [] if isinstance(plan, FixedPlan) else self.missing(plan())

    def missing(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those with no final outcome, each given out once. A trial whose inputs have changed is refused."""
        missing, finished, is_new = [], self._finished, not self._last_number()
        for trial in trials:
            track, item, arm, model, seed, fingerprint, parent = trial
            label = f"{track}\t{arm}\t{model}\t{seed}\t{parent}\t{fingerprint}\t{item}"
            if label in finished:
                self.passed_over += 1
            elif label not in self._given:
                if not is_new and self._ledger.fingerprint_of(trial) not in (None, fingerprint):
                    raise InputError(f"{track} {item}: its inputs have changed since it was run; use a new --out")
                self._given.add(label)
                missing.append(trial)
        return missing

    def register(self, plan: Planner | FixedPlan, trials: list[Trial]) -> None:
        if isinstance(plan, FixedPlan) and plan.key not in self._sizes:
            return
        before = self._last_number()
        self._ledger.register(trials)
        if isinstance(plan, FixedPlan):
            spans = [(before + 1, self._last_number())]
            if spans[0][1] - before != len(trials):  # Some were registered under an earlier plan.
                spans = _spans(sorted(map(self._ledger.number_of, trials)))
            with self._ledger.connection as database:
                noted = (plan.key, self._sizes.pop(plan.key), json.dumps(spans))
                database.execute("INSERT INTO plans VALUES (?, ?, ?)", noted)

    @cached_property
    def _finished(self) -> set[str]:
        finished: set[str] = set()
        between = f"\n{secrets.token_hex(4)}"  # An id may hold any text.
        for after in range(0, self._last_number(), _AT_ONCE):
            chunk = {"between": between, "after": after, "count": _AT_ONCE}
            (labels,) = self._ledger.connection.execute(_FINISHED, chunk).fetchone()
            finished.update(labels.split(between) if labels else ())
        return finished

    def _last_number(self) -> int:
        return self._ledger.connection.execute("SELECT ifnull(max(number), 0) FROM trials").fetchone()[0]


def _spans(numbers: list[int]) -> list[tuple[int, int]]:
    """Runs of consecutive numbers, by their first and last."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return [(run[0], run[-1]) for run in runs]
