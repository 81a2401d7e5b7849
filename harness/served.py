"""What providers really served: which model, since a name can come to mean another, and on what terms."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from finbench.harness.ledger import Ledger
from finbench.harness.models.card import ModelCard
from finbench.harness.models.dialects import NO_SCHEMA, dialect_of

_SERVED = """
SELECT model, json_extract(body, '$.served_by') AS served_by, count(*)
FROM journal JOIN trials ON number = trial
WHERE kind = 'reply' AND served_by != ''
GROUP BY model, served_by ORDER BY min(position)
"""
_WEAKENED = """
SELECT DISTINCT model, json_extract(body, '$.weakening') AS weakening
FROM journal JOIN trials ON number = trial WHERE kind = 'fault' AND weakening IS NOT NULL
"""


def served_ids(ledger: Ledger) -> dict[str, Counter[str]]:
    """For each model, its replies by id, in order of first sight. A router's choice of host is no part of the id."""
    served: dict[str, Counter[str]] = defaultdict(Counter)
    for model, served_by, replies in ledger.connection.execute(_SERVED):
        served[model][served_by.partition(" via ")[0]] += replies
    return dict(served)


def weakenings(ledger: Ledger, cards: Mapping[str, ModelCard]) -> dict[str, set[str]]:
    """For each model, what its requests lacked, by its provider's rules or because its endpoint refused it."""
    found: dict[str, set[str]] = defaultdict(set)
    for name, card in cards.items():
        if not dialect_of(card).takes_schema:
            found[name].add(NO_SCHEMA)
    for model, weakening in ledger.connection.execute(_WEAKENED):
        found[model].add(weakening)
    return dict(found)
