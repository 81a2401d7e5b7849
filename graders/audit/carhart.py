"""The four-factor abnormal return around an announcement, after Carhart (1997)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FACTORS = ("mkt_rf", "smb", "hml", "mom")
ESTIMATION_SESSIONS = 250
FEWEST_ESTIMATION_SESSIONS = 120
ESTIMATION_ENDS = 11
"""Sessions before the announcement, so that no run-up to it enters the loadings."""


def cumulative_abnormal_returns(
    excess: np.ndarray, factors: np.ndarray, sessions: np.ndarray
) -> tuple[np.ndarray, ...]:
    """CAR[-1,+1] and the market loading for each of one stock's announcement `sessions`, NaN where unknown.

    `excess` is its daily return less the risk-free rate, and `factors` is sessions by `FACTORS`. The expected return
    includes the fitted alpha.
    """
    lead = ESTIMATION_SESSIONS + ESTIMATION_ENDS - 1
    days = np.pad(np.column_stack([np.ones(len(excess)), factors, excess]), ((lead, 1), (0, 0)), constant_values=np.nan)
    past = sliding_window_view(days, ESTIMATION_SESSIONS, axis=0)[sessions]
    known = ~np.isnan(past).any(axis=1)
    past = np.where(known[:, None], past, 0)
    moments = past @ past.transpose(0, 2, 1)
    loadings = (np.linalg.pinv(moments[:, :-1, :-1], hermitian=True) @ moments[:, :-1, -1:])[..., 0]
    loadings[known.sum(axis=1) < FEWEST_ESTIMATION_SESSIONS] = np.nan
    window = days[lead + sessions[:, None] + np.arange(-1, 2)].sum(axis=1)
    return window[:, -1] - np.sum(window[:, :-1] * loadings, axis=1), loadings[:, 1]
