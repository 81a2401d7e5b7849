"""The events that did most for a model's IC, and most against it."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from finbench.tracks.text.analysis.study import Study


@dataclass(frozen=True)
class Extreme:
    end: Literal["best", "worst"]
    id: str
    ticker: str
    published_on: dt.date
    return_bps: float
    withheld_bps: float | None
    outcome_bps: float


def contributions(rows: pd.DataFrame) -> pd.Series:
    """Each event's product of standardised ranks within its stratum. Their mean is the IC."""
    ranks = rows.groupby("stratum")[["text", "outcome_bps"]].rank().groupby(rows["stratum"])
    scores = ranks.transform(lambda rank: (rank - rank.mean()) / rank.std(ddof=0))
    return (scores["text"] * scores["outcome_bps"]).dropna()


def extremes(study: Study, model: str, each_end: int) -> list[Extreme]:
    rows = study.rows[model]
    part = contributions(rows)
    ends: dict[Literal["best", "worst"], pd.Series] = {
        "best": part[part > 0].nlargest(each_end),
        "worst": part[part < 0].nsmallest(each_end),
    }
    return [
        Extreme(
            end,
            row.Index,
            row.ticker,
            row.published_on.date(),
            float(row.text),
            None if pd.isna(row.withheld) else float(row.withheld),
            float(row.outcome_bps),
        )
        for end, chosen in ends.items()
        for row in rows.loc[chosen.index].itertuples()
    ]
