"""Summaries of a series of periodic returns."""

import numpy as np


def max_drawdown(returns: np.ndarray) -> float:
    """The largest fall from a peak, as a positive fraction. The starting wealth is the first peak."""
    wealth = np.concatenate([[1.0], np.cumprod(1 + returns)])
    return float(np.max(1 - wealth / np.maximum.accumulate(wealth)))
