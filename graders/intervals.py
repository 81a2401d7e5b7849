"""Intervals that allow for repeated tickers and overlapping windows."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from finbench.core.undefined import Undefined
from finbench.graders.ic import Statistic

Interval = tuple[float, float]
FEWEST_CLUSTERS = 8


def time_blocks(entry_session: np.ndarray, horizon: int) -> np.ndarray:
    """Blocks of twice the horizon, so that most windows that overlap fall in one block."""
    return (entry_session - entry_session.min()) // (2 * horizon) if len(entry_session) else entry_session


def cluster_interval(statistic: Statistic, clusterings: Sequence[np.ndarray], reach: float = 1) -> Interval | Undefined:
    """A 95% interval within ±`reach`: the widest delete-a-cluster jackknife, over clusterings with enough clusters.

    Student's t on one degree fewer than the clusters, after MacKinnon, Nielsen and Webb (2023), "Fast and reliable
    jackknife and bootstrap methods for cluster-robust inference".
    """
    margins = [margin for labels in clusterings if (margin := _margin(statistic, labels)) is not None]
    if not margins:
        return Undefined(f"fewer than {FEWEST_CLUSTERS} tickers and fewer than {FEWEST_CLUSTERS} blocks of time")
    estimate = statistic(np.ones(len(clusterings[0]), bool))
    return max(-reach, estimate - max(margins)), min(reach, estimate + max(margins))


def is_above_zero(interval: Interval | Undefined) -> bool:
    return not isinstance(interval, Undefined) and interval[0] > 0


def _margin(statistic: Statistic, labels: np.ndarray) -> float | None:
    names, cluster = np.unique(labels, return_inverse=True)
    count = len(names)
    if count < FEWEST_CLUSTERS:
        return None
    # If the forecasts vary in one cluster alone, then without it there is no correlation: that is a 0.
    without = np.nan_to_num([statistic(cluster != left_out) for left_out in range(count)])
    return float(stdtrit(count - 1, 0.975)) * math.sqrt((count - 1) * float(np.var(without)))
