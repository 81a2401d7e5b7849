"""The ledger as a table of trials, and what they cost."""

import json
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from finbench.core.text import counted
from finbench.core.undefined import Undefined
from finbench.harness.ledger import Ledger
from finbench.harness.trial import UNFINISHED, Json

# One pass in the order of the trials, with no temporary table. The text of a command's result is read apart.
_TRIALS = """
SELECT number, id, track, item, arm, model, seed, parent, ending.key, ending.body,
       count(attempt.position),
       count(*) FILTER (WHERE result.kind = 'reply'),
       sum(result.input_tokens),
       sum(result.output_tokens),
       total(result.usd),
       total(coalesce(result.usd, attempt.usd)),
       count(*) FILTER (WHERE result.kind = 'reply' AND result.usd IS NULL),
       count(attempt.position) FILTER (WHERE coalesce(result.usd, attempt.usd) IS NULL),
       total(result.at - attempt.at) FILTER (WHERE result.kind = 'reply')
FROM trials
LEFT JOIN journal AS ending
       ON ending.position = (SELECT max(position) FROM journal WHERE trial = number AND kind = 'outcome')
LEFT JOIN journal AS attempt ON attempt.trial = number AND attempt.kind = 'attempt'
LEFT JOIN journal AS result
       ON result.trial = number AND result.kind IN ('reply', 'fault') AND result.settles = attempt.position
WHERE :track IN (track, '')
GROUP BY number ORDER BY number
"""
_COLUMNS = pa.schema(
    [
        ("number", pa.int64()),
        *((name, pa.large_string()) for name in ("trial", "track", "item", "arm", "model")),
        ("seed", pa.int64()),
        ("parent", pa.float64()),
        *((name, pa.large_string()) for name in ("outcome", "body")),
        *((name, pa.int64()) for name in ("attempts", "steps", "input_tokens", "output_tokens")),
        *((name, pa.float64()) for name in ("known_usd", "bound_usd")),
        *((name, pa.int64()) for name in ("unmetered", "unbounded")),
        ("seconds", pa.float64()),
    ]
)
_COMMAND_SECONDS = """
SELECT trial, total(json_extract(body, '$.result.seconds')) FROM journal WHERE kind = 'command' GROUP BY trial
"""
_SPENT = """
SELECT total(usd), total(usd) + (
           SELECT total(usd) FROM journal WHERE kind = 'attempt' AND usd > 0 AND position NOT IN (
               SELECT settles FROM journal WHERE settles IS NOT NULL AND usd IS NOT NULL
           )
       ), count(*) FILTER (WHERE kind = 'reply' AND usd IS NULL)
FROM journal WHERE kind IN ('reply', 'fault')
"""
_CHUNK_ROWS = 20_000
"""Rows as Python objects take five times the memory that they take in the table."""


def trial_table(ledger: Ledger, track: str = "") -> pd.DataFrame:
    """One row for each planned trial: its latest outcome, its answer, and its tokens and dollars over all attempts.

    `cost_usd` is NaN where a reply came without a price or without usage. `cost_bound_usd` also counts the most
    that failed and interrupted attempts can have cost, and is NaN for an unpriced model. `seconds` is the time
    spent on replies and commands, without queues, retries and pauses.
    """
    cursor = ledger.connection.execute(_TRIALS, {"track": track})
    batches = []
    answers: list[Json | None] = []
    details: list[str] = []
    while rows := cursor.fetchmany(_CHUNK_ROWS):
        columns = dict(zip(_COLUMNS.names, zip(*rows, strict=True), strict=True))
        # As one document, the endings share the strings of their keys.
        endings: list[Json] = json.loads(f"[{','.join(body or '{}' for body in columns['body'])}]")
        answers += (ending.get("answer") for ending in endings)
        details += (ending.get("detail", "") for ending in endings)
        batches.append(pa.RecordBatch.from_pydict(columns | {"body": [None] * len(rows)}, _COLUMNS))
    table = pa.Table.from_batches(batches, _COLUMNS).drop_columns("body").to_pandas()
    table["outcome"] = table["outcome"].fillna(UNFINISHED)
    command_seconds = pd.Series(dict(ledger.connection.execute(_COMMAND_SECONDS)), dtype=float)
    table["seconds"] += table.pop("number").map(command_seconds).fillna(0.0)
    table["answer"], table["detail"] = pd.Series(answers, dtype=object), pd.Series(details, dtype=object)
    unbounded = table.pop("unbounded") > 0
    unknown = (table.pop("unmetered") > 0) | (unbounded & (table["steps"] == 0))
    table["cost_usd"] = table["known_usd"].astype(float).mask(unknown)
    table["cost_bound_usd"] = table["bound_usd"].astype(float).mask(unbounded)
    return table.astype({"input_tokens": "Int64", "output_tokens": "Int64"})


def spent_so_far(ledger: Ledger) -> tuple[float, float, bool]:
    """Known dollars; those plus the most that attempts with no usage can have cost; whether a reply has no cost."""
    known_usd, bound_usd, unmetered = ledger.connection.execute(_SPENT).fetchone()
    return known_usd, bound_usd, unmetered > 0


@dataclass(frozen=True)
class Spend:
    cost_usd: float | Undefined
    cost_bound_usd: float | Undefined


def spend(trials: pd.DataFrame) -> Spend:
    """What some rows of the trial table cost together."""

    def total(column: str, cause: str) -> float | Undefined:
        missing = int(trials[column].isna().sum())
        return (
            Undefined(f"{cause} in {counted(missing, 'trial')}") if missing else round(float(trials[column].sum()), 12)
        )

    return Spend(
        total("cost_usd", "the price or the token count is unknown"),
        total("cost_bound_usd", "the price is unknown"),
    )


def outcome_counts(trials: pd.DataFrame) -> dict[str, int]:
    return {str(outcome): int(count) for outcome, count in trials["outcome"].value_counts().items()}
