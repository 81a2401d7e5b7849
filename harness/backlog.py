"""Which of the planned trials are still to be played."""

import secrets
from collections.abc import Iterable

from finbench.core.errors import InputError
from finbench.harness.ledger import Ledger
from finbench.harness.trial import OWN_OUTCOMES, Trial

# One string for all: a large run resumes several times as fast as with a row, a query or a hash for each trial.
_FINISHED = f"""
SELECT group_concat(
    printf('%s\t%s\t%s\t%d\t%s\t%s\t', track, arm, model, seed, ifnull(parent, 'None'), fingerprint) || item, :between
)
FROM trials WHERE number IN (
    SELECT trial FROM journal WHERE kind = 'outcome'
    AND key IN ({", ".join(f"'{outcome}'" for outcome in sorted(OWN_OUTCOMES))})
) AND number > :after AND number <= :after + :count
"""
_AT_ONCE = 1_000_000  # SQLite's strings end at a gigabyte.


class Backlog:
    def __init__(self, ledger: Ledger) -> None:
        self.passed_over = 0
        self._ledger = ledger
        self._given: set[str] = set()
        self._finished: set[str] = set()
        between = f"\n{secrets.token_hex(4)}"  # An id may hold any text.
        for after in range(0, self._last_number(), _AT_ONCE):
            chunk = {"between": between, "after": after, "count": _AT_ONCE}
            (labels,) = ledger.connection.execute(_FINISHED, chunk).fetchone()
            self._finished.update(labels.split(between) if labels else ())

    def missing(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those with no final outcome, each given out once. A trial whose inputs have changed is refused."""
        missing, is_new = [], not self._last_number()
        for trial in trials:
            track, item, arm, model, seed, fingerprint, parent = trial
            label = f"{track}\t{arm}\t{model}\t{seed}\t{parent}\t{fingerprint}\t{item}"
            if label in self._finished:
                self.passed_over += 1
            elif label not in self._given:
                if not is_new and self._ledger.fingerprint_of(trial) not in (None, fingerprint):
                    raise InputError(f"{track} {item}: its inputs have changed since it was run; use a new --out")
                self._given.add(label)
                missing.append(trial)
        return missing

    def _last_number(self) -> int:
        return self._ledger.connection.execute("SELECT ifnull(max(number), 0) FROM trials").fetchone()[0]
