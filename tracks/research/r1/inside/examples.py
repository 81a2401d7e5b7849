"""Example features. Each takes one symbol's bars in time order, and returns a number for each row.

A feature may use its own row and earlier ones. A function whose name starts with _ is not a feature.
"""

import numpy as np
import pandas as pd


def _returns(bars: pd.DataFrame) -> pd.Series:
    return np.log(bars["close"]).diff()


def return_5(bars: pd.DataFrame) -> pd.Series:
    return _returns(bars).rolling(5).sum() / _returns(bars).rolling(240).std()


def close_in_range(bars: pd.DataFrame) -> pd.Series:
    return (2 * bars["close"] - bars["high"] - bars["low"]) / (bars["high"] - bars["low"])


def volume_ratio(bars: pd.DataFrame) -> pd.Series:
    return np.log1p(bars["volume"] / bars["volume"].rolling(60).mean())


def market_return(bars: pd.DataFrame, market: dict[str, pd.DataFrame]) -> pd.Series:
    """A parameter named `market` receives every symbol's bars."""
    returns = pd.concat([_returns(own).set_axis(own["open_time"]) for own in market.values()], axis=1, sort=True)
    return returns.mean(axis=1).reindex(bars["open_time"])
