"""The information coefficient: Spearman's correlation with mid-ranks, on any subset of the events."""

import math
from collections.abc import Callable

import numpy as np

Statistic = Callable[[np.ndarray], float]
"""From a mask of the events to keep to a number, which is NaN where it is undefined."""

FEWEST_EVENTS = 3


class Ranks:
    """Sorts once, so that the mid-ranks of each subset take only a count."""

    def __init__(self, values: np.ndarray) -> None:
        self._levels = np.unique(values, return_inverse=True)[1]

    def centred(self, keep: np.ndarray) -> np.ndarray:
        levels = self._levels[keep]
        ties = np.bincount(levels)
        return (np.cumsum(ties) - ties / 2 - len(levels) / 2)[levels]


def rank_ic(forecast: np.ndarray, outcome: np.ndarray) -> Statistic:
    forecasts, outcomes = Ranks(forecast), Ranks(outcome)
    return lambda keep: _correlation(forecasts.centred(keep), outcomes.centred(keep))


def neutral_ic(forecast: np.ndarray, outcome: np.ndarray, exposure: np.ndarray) -> Statistic:
    """The partial rank correlation: the ranks of both sides with the ranks of `exposure` regressed out.

    On ranks, a forecast that is any increasing function of the exposure has nothing left, and so no IC.
    """
    ranks = Ranks(forecast), Ranks(outcome), Ranks(exposure)

    def statistic(keep: np.ndarray) -> float:
        x, y, z = (column.centred(keep) for column in ranks)
        if size := z @ z:
            x, y = x - z * (x @ z / size), y - z * (y @ z / size)
        return _correlation(x, y) if len(x) > FEWEST_EVENTS else math.nan

    return statistic


def within(strata: np.ndarray, statistic: Statistic) -> Statistic:
    """The statistic in each stratum, averaged by size, so that telling the strata apart earns nothing."""
    members = [strata == stratum for stratum in np.unique(strata)]
    if len(members) == 1:
        return statistic

    def average(keep: np.ndarray) -> float:
        parts = [part for member in members if (part := keep & member).sum() >= FEWEST_EVENTS]
        values = np.array([statistic(part) for part in parts])
        if np.isnan(values).all():
            return math.nan
        return float(np.average(np.nan_to_num(values), weights=[part.sum() for part in parts]))

    return average


def less_control(text: Statistic, control: Statistic) -> Statistic:
    """ΔIC. A constant control ranks nothing, and counts as 0."""
    return lambda keep: text(keep) - float(np.nan_to_num(control(keep)))


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    xx, yy = float(x @ x), float(y @ y)
    # Centred ranks that differ at all have a sum of squares of 0.5 or more; less is rounding.
    if len(x) < FEWEST_EVENTS or xx < 1e-6 or yy < 1e-6:
        return math.nan
    return max(-1.0, min(1.0, float(x @ y) / math.sqrt(xx * yy)))
