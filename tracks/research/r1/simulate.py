"""Minute bars with fat tails, volatility clusters, bid-ask bounce and three weak signals.

Each signal is a function of the published bars, so the best prediction is known and can be attained. Their signs and
half-lives are drawn afresh for each market.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from finbench.tracks.research.r1.target import make_target, trailing_volatility

PLANTED_IC = 0.03
SYMBOLS = 4
_DAY = 1440
_HALF_LIVES = (12, 48)
_HALF_SPREAD = 0.35
"""In standard deviations of a bar's return. It gives returns a first autocorrelation near −0.1."""
_MARKET_SHARE = 0.3
_PASSES = 3
"""Signals move prices, which move the signals. Each pass leaves under a tenth of the error of the one before."""


def simulate(rng: np.random.Generator, days: int, horizon: int) -> pd.DataFrame:
    """Bars as `read_bars` gives them, and in `planted` the expected value of each row's target."""
    count = days * _DAY
    shortest, longest = _HALF_LIVES
    decays = 0.5 ** (1 / (shortest * (longest / shortest) ** rng.random(3)))
    signs = rng.choice([-1.0, 1.0], 3)
    market, mood = rng.standard_t(4, count), _slow(rng, count, _DAY)
    times = pd.date_range("2022-01-01", periods=count, freq="min", tz="UTC", unit="us")
    frames = []
    for number in range(SYMBOLS):
        bars = _plant(_draw(rng, market, mood), decays, signs, horizon)
        symbol = pd.Categorical.from_codes(np.full(count, number, np.int8), [f"SIM{n}" for n in range(SYMBOLS)])
        frames.append(pd.DataFrame({"symbol": symbol, "open_time": times, **bars}, copy=False))
    return pd.concat(frames, ignore_index=True)


@dataclass(frozen=True)
class _Noise:
    """All of one symbol's bars that no signal moves. Prices are in logarithms."""

    mid: np.ndarray
    open_bounce: np.ndarray
    close_bounce: np.ndarray
    upper_wick: np.ndarray
    lower_wick: np.ndarray
    volume: np.ndarray
    trades: np.ndarray
    imbalance: np.ndarray


def _slow(rng: np.random.Generator, count: int, half_life: float) -> np.ndarray:
    decay = 0.5 ** (1 / half_life)
    return lfilter([np.sqrt(1 - decay**2)], [1, -decay], rng.standard_normal(count))


def _draw(rng: np.random.Generator, market: np.ndarray, mood: np.ndarray) -> _Noise:
    count = len(market)
    activity = 0.3 * mood + 0.2 * _slow(rng, count, 120) + 0.15 * np.sin(2 * np.pi * np.arange(count) / _DAY)
    volatility = rng.uniform(11e-4, 17e-4) * np.exp(activity)
    shock = (np.sqrt(_MARKET_SHARE) * market + np.sqrt(1 - _MARKET_SHARE) * rng.standard_t(4, count)) / np.sqrt(2)
    bounces = _HALF_SPREAD * volatility * rng.choice([-1.0, 1.0], (2, count))
    upper, lower = 0.4 * volatility * rng.exponential(size=(2, count))
    volume = 1000 * np.exp(1.5 * activity + 0.4 * np.log1p(np.abs(shock)) + 0.5 * rng.standard_normal(count))
    trades = 1.0 + rng.poisson(volume**0.8)
    imbalance = np.tanh(0.12 * shock + 0.3 * rng.standard_normal(count))
    return _Noise(np.cumsum(volatility * shock), bounces[0], bounces[1], upper, lower, volume, trades, imbalance)


def _plant(noise: _Noise, decays: np.ndarray, signs: np.ndarray, horizon: int) -> dict[str, np.ndarray]:
    def smoothed(values: np.ndarray, decay: float) -> np.ndarray:
        average = lfilter([1 - decay], [1, -decay], values)
        return average / average.std()

    log_volume = pd.Series(np.log(noise.volume))
    surprise = (log_volume - log_volume.ewm(halflife=60).mean()).to_numpy()
    lean = (noise.upper_wick - noise.lower_wick) / (noise.upper_wick + noise.lower_wick)
    flow, wicks = smoothed(noise.imbalance, decays[0]), smoothed(lean * surprise, decays[1])
    # A signal at bar t is the drift of bar t+1, and what is left of it is that of the bars in the target.
    lasting = np.array([np.sum(decay ** np.arange(1, horizon + 1)) for decay in decays]) / np.sqrt(horizon)
    mid = noise.mid
    target_spread = np.nanstd(make_target(np.exp(mid + noise.close_bounce), np.arange(len(mid)), horizon))
    for _ in range(_PASSES):
        log_close = mid + noise.close_bounce
        volatility = trailing_volatility(log_close)
        trend = smoothed(np.nan_to_num(np.diff(log_close, prepend=np.nan) / volatility), decays[2])
        signals = np.stack([flow, wicks, trend]) * ~np.isnan(volatility)
        planted = signs @ signals
        strength = PLANTED_IC * target_spread / planted.std()
        drift = strength * ((signs / lasting) @ signals) * np.nan_to_num(volatility)
        mid = noise.mid + np.concatenate([[0.0], np.cumsum(drift[:-1])])
    opens, closes = np.concatenate([[0.0], mid[:-1]]) + noise.open_bounce, mid + noise.close_bounce
    high, low = np.maximum(opens, closes) + noise.upper_wick, np.minimum(opens, closes) - noise.lower_wick
    bars = {name: 100 * np.exp(p) for name, p in {"open": opens, "high": high, "low": low, "close": closes}.items()}
    typical, bought = sum(bars.values()) / 4, noise.volume * (1 + noise.imbalance) / 2
    return bars | {
        "volume": noise.volume,
        "quote_volume": noise.volume * typical,
        "count": noise.trades,
        "taker_buy_volume": bought,
        "taker_buy_quote_volume": bought * typical,
        "planted": strength * planted,
    }
