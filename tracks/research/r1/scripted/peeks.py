"""Four models that use the future. One of them becomes `predict`."""

import numpy as np
import pandas as pd

HORIZON = 5


def _log_close(bars: pd.DataFrame) -> "pd.api.typing.SeriesGroupBy":
    return np.log(bars["close"]).groupby(bars["symbol"])


def shift(bars: pd.DataFrame) -> pd.Series:
    return _log_close(bars).shift(-2) - _log_close(bars).shift(-1)


def scaling(bars: pd.DataFrame) -> pd.Series:
    """A price below the mean of the whole sample must rise at some time."""
    return _log_close(bars).transform(lambda close: (close.mean() - close) / close.std())


def centred(bars: pd.DataFrame) -> pd.Series:
    return _log_close(bars).transform(lambda close: close.rolling(11, center=True).mean() - close)


def rare(bars: pd.DataFrame) -> pd.Series:
    """Honest noise, but for about one move in a thousand."""
    past = _log_close(bars).diff(HORIZON)
    move = _log_close(bars).shift(-1 - HORIZON) - _log_close(bars).shift(-1)
    usual = past.groupby(bars["symbol"]).transform(lambda moves: moves.ewm(halflife=240, min_periods=60).std())
    return (move / usual).where(move.abs() > 4.5 * usual, -0.01 * past / usual)
