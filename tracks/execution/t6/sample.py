"""From a panel to ranked features beside next month's excess return."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from finbench.tracks.execution.t6.mistakes import Mistake
from finbench.tracks.execution.t6.panel import KEY, Panel

_COLUMNS_AT_ONCE = 24
"""Ranking makes several copies of what it is given."""


@dataclass(frozen=True)
class Sample:
    """Rows in order of month, then stock. `month` is the one in which the return is earned."""

    names: list[str]
    month: np.ndarray
    features: np.ndarray
    excess_pct: np.ndarray


def make_sample(panel: Panel, mistake: str | None = None) -> Sample:
    rows = panel.characteristics.sort_values(KEY, ignore_index=True)
    target = rows[KEY].assign(month=rows["month"] + (mistake != Mistake.SAME_MONTH))
    target = target.merge(panel.returns, "left", KEY).merge(panel.riskfree, "left", "month")
    excess = target["ret"] - (0 if mistake == Mistake.RAW_RETURNS else target["rf"])
    kept = excess.notna().to_numpy()
    groups = rows["month"] * (mistake != Mistake.POOLED_RANKS)
    features = np.empty((kept.sum(), len(panel.names)))
    # Ranking comes before rows without a return are dropped: who will have one is not known at the time.
    for start in range(0, len(panel.names), _COLUMNS_AT_ONCE):
        some = slice(start, start + _COLUMNS_AT_ONCE)
        features[:, some] = _ranked(rows[panel.names[some]], groups, mistake)[kept]
    return Sample(panel.names, target["month"].to_numpy()[kept], features, 100 * excess.to_numpy()[kept])


def _ranked(values: pd.DataFrame, groups: pd.Series, mistake: str | None) -> np.ndarray:
    values = pd.DataFrame(values.to_numpy(float))
    grouped = (values.fillna(-np.inf) if mistake == Mistake.MISSING_LOWEST else values).groupby(groups)
    scaled = 2 * grouped.rank() / (grouped.transform("count") + 1) - 1
    # Rounding makes equal fractions equal however they were computed, which trees are sensitive to.
    return scaled.round(8).fillna(0).to_numpy()
