"""Which of the planned trials are still to be played."""

from collections.abc import Iterable

from finbench.core.errors import InputError
from finbench.harness.ledger import Ledger
from finbench.harness.trial import OWN_OUTCOMES, Trial

# One string a trial: a large run resumes several times as fast as with a query or a hash for each.
_STANDING = f"""
SELECT printf('%s\t%s\t%s\t%d\t%s\t%s\t', track, arm, model, seed, coalesce(parent, 'None'), fingerprint) || item,
       EXISTS (
           SELECT 1 FROM journal WHERE trial = number AND kind = 'outcome'
           AND key IN ({", ".join(f"'{outcome}'" for outcome in sorted(OWN_OUTCOMES))})
       )
FROM trials
"""
_FINISHED, _SEEN = 1, 2


class Backlog:
    def __init__(self, ledger: Ledger) -> None:
        self.finished_before = 0
        self._ledger = ledger
        self._standing: dict[str, int] = dict(ledger.connection.execute(_STANDING))

    def missing(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those with no final outcome, each given out once. A trial whose inputs have changed is refused."""
        missing = []
        is_new = not self._ledger.connection.execute("SELECT 1 FROM trials LIMIT 1").fetchone()
        for t in trials:
            label = f"{t.track}\t{t.arm}\t{t.model}\t{t.seed}\t{t.parent}\t{t.fingerprint}\t{t.item}"
            standing = self._standing.get(label)
            self._standing[label] = _SEEN
            if standing == _FINISHED:
                self.finished_before += 1
            elif standing != _SEEN:
                if standing is None and not is_new and self._ledger.holds(t):
                    raise InputError(f"{t.track} {t.item}: its inputs have changed since it was run; use a new --out")
                missing.append(t)
        return missing
