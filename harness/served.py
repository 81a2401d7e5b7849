"""The model ids that providers returned. A name that comes to mean another model changes its cutoff and its skill."""

from collections import Counter, defaultdict

from finbench.harness.ledger import Ledger

_SERVED = """
SELECT model, json_extract(body, '$.served_by') AS served_by, count(*)
FROM journal JOIN trials ON number = trial
WHERE kind = 'reply' AND served_by != ''
GROUP BY model, served_by ORDER BY min(position)
"""


def served_ids(ledger: Ledger) -> dict[str, Counter[str]]:
    """For each model, its replies by id, in order of first sight. A router's choice of host is no part of the id."""
    served: dict[str, Counter[str]] = defaultdict(Counter)
    for model, served_by, replies in ledger.connection.execute(_SERVED):
        served[model][served_by.partition(" via ")[0]] += replies
    return dict(served)
