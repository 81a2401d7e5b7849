"""The baseline's twenty features. Each is scaled by its own past, and clipped."""

import numpy as np
import pandas as pd


def _scaled(values: pd.Series) -> pd.Series:
    return (values / np.sqrt((values**2).ewm(halflife=1440, min_periods=60).mean())).clip(-5, 5)


def _returns(bars: pd.DataFrame) -> pd.Series:
    returns = np.log(bars["close"]).diff()
    return returns / np.sqrt((returns**2).ewm(halflife=240, min_periods=60).mean())


def _place(bars: pd.DataFrame, span: int) -> pd.Series:
    high, low = bars["high"].rolling(span).max(), bars["low"].rolling(span).min()
    return ((2 * bars["close"] - high - low) / (high - low)).fillna(0)


def _imbalance(bars: pd.DataFrame) -> pd.Series:
    """Without trade flow, where the bar closed in its range stands in for it."""
    if "taker_buy_volume" not in bars:
        return _place(bars, 1)
    return (2 * bars["taker_buy_volume"] / bars["volume"] - 1).fillna(0)


def _activity(bars: pd.DataFrame) -> pd.Series:
    return (bars["volume"] / bars["volume"].ewm(halflife=240).mean()).clip(upper=10).fillna(0)


def _wicks(bars: pd.DataFrame) -> pd.Series:
    lean = bars["high"] + bars["low"] - bars["open"] - bars["close"]
    return (lean / (bars["high"] - bars["low"])).fillna(0)


def _mean(values: pd.Series, span: int) -> pd.Series:
    return _scaled(values.rolling(span).mean())


# The name, what it is made from, and over how many bars.
_RECIPES = (
    ("return", lambda bars, span: _mean(_returns(bars), span), (1, 5, 15, 60, 240)),
    ("imbalance", lambda bars, span: _mean(_imbalance(bars), span), (1, 5, 15, 60)),
    ("signed_volume", lambda bars, span: _mean(_imbalance(bars) * _activity(bars), span), (5, 60)),
    ("heavy_return", lambda bars, span: _mean(_returns(bars) * _activity(bars), span), (5, 60)),
    ("place_in_range", _place, (15, 240)),
    ("wicks", lambda bars, span: _mean(_wicks(bars), span), (1, 15)),
    ("activity", lambda bars, span: _mean(_activity(bars) - 1, span), (5, 60)),
    ("volatility", lambda bars, span: _mean(_returns(bars) ** 2 - 1, span), (30,)),
)
for _name, _make, _spans in _RECIPES:
    for _span in _spans:
        globals()[f"{_name}_{_span}"] = lambda bars, make=_make, span=_span: make(bars, span)
