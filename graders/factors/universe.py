"""Which assets count in each month, chosen only from what was known when the month began."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from finbench.graders.factors.panel import Panel

LOOKBACK = np.timedelta64(30, "D")


@dataclass(frozen=True, slots=True)
class UniverseRule:
    size: int = 100
    coverage: float = 0.95
    """The least share of the prior 30 days' bars in which an asset traded."""
    least_range: float = 0.02
    """An asset whose closes stayed within so narrow a range is pegged, as stablecoins are."""


def needed_fields(columns: Iterable[str]) -> set[str]:
    return {"close", "volume", "quote_volume"} & {*columns}


def monthly_universe(panel: Panel, rule: UniverseRule) -> np.ndarray:
    """Bars by assets: the largest by turnover in the 30 days before each calendar month.

    A month with less history than that has no members. Equal turnovers go to the earlier symbol.
    """
    members, months = np.zeros(panel.shape, bool), panel.times.astype("datetime64[M]")
    for month in np.unique(months):
        start = month.astype(panel.times.dtype)
        first, last = np.searchsorted(panel.times, [start - LOOKBACK, start])
        # Data that begins at noon on the first of the 30 days still has them, near enough.
        if panel.times[0] >= start - LOOKBACK + np.timedelta64(1, "D") or first == last:
            continue
        close, volume = (panel.fields[name][first:last] for name in ("close", "volume"))
        turnover = panel.fields["quote_volume"][first:last] if "quote_volume" in panel.fields else close * volume
        covered = (volume > 0).mean(axis=0) >= rule.coverage
        moves = np.fmax.reduce(close) > np.fmin.reduce(close) * (1 + rule.least_range)
        ranked = np.argsort(-np.nansum(turnover, axis=0), kind="stable")
        members[np.ix_(months == month, ranked[(covered & moves)[ranked]][: rule.size])] = True
    return members
