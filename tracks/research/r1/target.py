"""What r1 asks a model to predict."""

import numpy as np
import pandas as pd

CLIP = 10
_VOLATILITY_HALF_LIFE_BARS = 240
_FEWEST_BARS = 60


def trailing_volatility(log_close: np.ndarray) -> np.ndarray:
    """Of one bar's return, from the returns up to each row."""
    squares = pd.Series(np.diff(log_close, prepend=np.nan) ** 2)
    return np.sqrt(squares.ewm(halflife=_VOLATILITY_HALF_LIFE_BARS, min_periods=_FEWEST_BARS).mean().to_numpy())


def make_target(close: np.ndarray, slot: np.ndarray, horizon: int) -> np.ndarray:
    """One symbol's log return from the next bar's close over `horizon` bars, in trailing standard deviations.

    Starting a bar late keeps the bid-ask bounce of a row's own close out of its target. NaN where a bar is missing.
    """
    log_close, reach = np.log(close), horizon + 1
    forward = np.full(len(close), np.nan)
    if len(close) > reach:
        whole = slot[reach:] - slot[:-reach] == reach
        forward[:-reach] = np.where(whole, log_close[reach:] - log_close[1:-horizon], np.nan)
    scale = trailing_volatility(log_close) * np.sqrt(horizon)
    return np.clip(forward / np.where(scale > 0, scale, np.nan), -CLIP, CLIP)
