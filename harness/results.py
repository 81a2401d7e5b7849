"""The ledger as a table of trials, and what they cost."""

import json
from dataclasses import dataclass

import pandas as pd

from finbench.core.text import counted
from finbench.core.undefined import Undefined
from finbench.harness.ledger import Ledger
from finbench.harness.trial import UNFINISHED, Json

_CALLS = """
WITH calls AS (
    SELECT attempt.trial,
           count(*) AS attempts,
           count(*) FILTER (WHERE result.kind = 'reply') AS steps,
           total(result.at - attempt.at) FILTER (WHERE result.kind = 'reply') AS reply_seconds,
           sum(result.input_tokens) AS input_tokens,
           sum(result.output_tokens) AS output_tokens,
           total(result.usd) AS known_usd,
           total(coalesce(result.usd, attempt.usd)) AS bound_usd,
           count(*) FILTER (WHERE result.kind = 'reply' AND result.usd IS NULL) AS unmetered,
           count(*) FILTER (WHERE coalesce(result.usd, attempt.usd) IS NULL) AS unbounded
    FROM journal AS attempt
    LEFT JOIN journal AS result
           ON result.trial = attempt.trial AND result.kind IN ('reply', 'fault') AND result.settles = attempt.position
    WHERE attempt.kind = 'attempt' AND attempt.trial IN (SELECT number FROM trials WHERE :track IN (track, ''))
    GROUP BY attempt.trial
)
"""
_TRIALS = f"""{_CALLS}
SELECT id AS trial, track, item, arm, model, seed, parent, coalesce(ending.key, :unfinished) AS outcome,
       coalesce(ending.body, '{{}}') AS body,
       coalesce(attempts, 0) AS attempts, coalesce(steps, 0) AS steps, calls.input_tokens, calls.output_tokens,
       coalesce(known_usd, 0.0) AS known_usd, coalesce(bound_usd, 0.0) AS bound_usd,
       coalesce(unmetered, 0) AS unmetered, coalesce(unbounded, 0) AS unbounded,
       coalesce(reply_seconds, 0.0) + (
           SELECT total(json_extract(command.body, '$.result.seconds')) FROM journal AS command
           WHERE command.trial = number AND command.kind = 'command'
       ) AS seconds
FROM trials
LEFT JOIN calls ON calls.trial = number
LEFT JOIN journal AS ending
       ON ending.position = (SELECT max(position) FROM journal WHERE trial = number AND kind = 'outcome')
WHERE :track IN (track, '')
ORDER BY number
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
    parameters = {"track": track, "unfinished": UNFINISHED}
    chunks = pd.read_sql_query(_TRIALS, ledger.connection, params=parameters, chunksize=_CHUNK_ROWS)
    return pd.concat(map(_typed, chunks), ignore_index=True)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    # As one document, the endings share the strings of their keys.
    endings: list[Json] = json.loads(f"[{','.join(table.pop('body').tolist())}]")
    table["answer"] = pd.Series([ending.get("answer") for ending in endings], dtype=object)
    table["detail"] = pd.Series([ending.get("detail", "") for ending in endings], dtype=object)
    unbounded = table.pop("unbounded") > 0
    unknown = (table.pop("unmetered") > 0) | (unbounded & (table["steps"] == 0))
    table["cost_usd"] = table["known_usd"].astype(float).mask(unknown)
    table["cost_bound_usd"] = table["bound_usd"].astype(float).mask(unbounded)
    return table.astype({"input_tokens": "Int64", "output_tokens": "Int64", "parent": float})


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
