"""The careful researcher's ideas, each at three half-lives. The planted kinds of signal are among them."""

import numpy as np
import pandas as pd


def _trend(bars: pd.DataFrame) -> pd.Series:
    returns = np.log(bars["close"]).diff()
    return returns / np.sqrt((returns**2).ewm(halflife=240, min_periods=60).mean())


def _surprise(bars: pd.DataFrame) -> pd.Series:
    volume = np.log(bars["volume"].where(bars["volume"] > 0))
    return volume - volume.ewm(halflife=60).mean()


def _flow(bars: pd.DataFrame) -> pd.Series:
    return 2 * bars.get("taker_buy_volume", bars["volume"] / 2) / bars["volume"] - 1


def _wicks(bars: pd.DataFrame) -> pd.Series:
    body = bars[["open", "close"]]
    upper, lower = bars["high"] - body.max(axis=1), body.min(axis=1) - bars["low"]
    return (upper - lower) / (upper + lower).where(upper + lower > 0)


def _heavy_wicks(bars: pd.DataFrame) -> pd.Series:
    return _wicks(bars) * _surprise(bars)


for _idea in (_trend, _flow, _wicks, _heavy_wicks):
    for _half_life in (12, 24, 48):
        globals()[f"{_idea.__name__[1:]}_{_half_life}"] = lambda bars, idea=_idea, half_life=_half_life: (
            idea(bars).fillna(0).clip(-20, 20).ewm(halflife=half_life, adjust=False).mean()
        )
