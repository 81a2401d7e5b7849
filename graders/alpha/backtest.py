"""From predictions to a strategy's returns, after costs and one bar of delay.

A prediction made at the close of bar t is divided by the root mean square of the symbol's predictions so far, and
clipped at the maximum exposure. The position is the mean of the last `horizon` of these. It is traded at the close of
bar t+1, and so first earns the return of bar t+2. Each symbol has an equal share of the capital.
"""

import math
from dataclasses import dataclass

import numpy as np

from finbench.graders.alpha.sample import Sample
from finbench.graders.compiled import kernel

_LEAST_WEALTH = 1e-12
"""A bar that loses everything leaves this much, so that logarithms stay finite."""


@dataclass(frozen=True)
class Hours:
    """Each hour that has a bar, in logarithms of wealth: enough to find the drawdown of any sequence of them."""

    number: np.ndarray
    growth: np.ndarray
    peak: np.ndarray
    trough: np.ndarray
    """The highest and lowest points within the hour, from its start."""
    fall: np.ndarray
    """The largest drawdown within the hour."""
    turnover: float
    """All that was traded, as a multiple of the capital."""


def backtest(sample: Sample, predictions: np.ndarray, max_exposure: float, cost_bps: float) -> Hours:
    first, end = sample.span
    first -= first % sample.bars_an_hour
    hours = -((first - end) // sample.bars_an_hour)
    returns = np.zeros(hours * sample.bars_an_hour)
    seen = np.zeros(len(returns), np.bool_)
    traded = 0.0
    for own in sample.symbols:
        signal = _signal(predictions[own], float(max_exposure))
        traded += _trade(
            signal, sample.close[own], sample.slot[own], first, sample.horizon, cost_bps / 1e4, returns, seen
        )
    count = len(sample.symbols)
    growth = np.log1p(np.maximum(returns / count, _LEAST_WEALTH - 1)).reshape(hours, -1)
    held = np.flatnonzero(seen.reshape(hours, -1).any(axis=1))
    return Hours(held + first // sample.bars_an_hour, *_summarise(growth)[:, held], turnover=traded / count)  # type: ignore[misc]


def gains(sample: Sample, predictions: np.ndarray, max_exposure: float) -> np.ndarray:
    """What each row's prediction goes on to earn before costs, up to a common factor."""
    earned = np.zeros(len(sample))
    for own in sample.symbols:
        moved = np.concatenate([[0.0], np.cumsum(sample.close[own][1:] / sample.close[own][:-1] - 1)])
        entry = np.minimum(np.arange(len(moved)) + 1, len(moved) - 1)
        later = moved[np.minimum(entry + sample.horizon, len(moved) - 1)] - moved[entry]
        earned[own] = _signal(predictions[own], float(max_exposure)) * later
    return earned


@kernel
def _signal(predictions: np.ndarray, max_exposure: float) -> np.ndarray:
    signal = np.zeros(len(predictions))
    squares = 0.0
    for row in range(len(predictions)):
        squares += predictions[row] * predictions[row]
        if squares > 0:
            scaled = predictions[row] / math.sqrt(squares) * math.sqrt(row + 1)
            signal[row] = min(max(scaled, -max_exposure), max_exposure)
    return signal


@kernel
def _trade(
    signal: np.ndarray,
    close: np.ndarray,
    slot: np.ndarray,
    first_slot: int,
    horizon: int,
    cost: float,
    returns: np.ndarray,
    seen: np.ndarray,
) -> float:
    """Add one symbol's returns to `returns`, and give what it traded."""
    position = traded = 0.0
    for row in range(len(signal)):
        seen[slot[row] - first_slot] = True
        if row:
            leaving = signal[row - 1 - horizon] if row > horizon else 0.0
            trade = (signal[row - 1] - leaving) / horizon
            returns[slot[row] - first_slot] += position * (close[row] / close[row - 1] - 1) - cost * abs(trade)
            position += trade
            traded += abs(trade)
    return traded


@kernel
def _summarise(growth: np.ndarray) -> np.ndarray:
    summary = np.empty((4, len(growth)))
    for hour in range(len(growth)):
        level = peak = trough = fall = 0.0
        for bar in range(growth.shape[1]):
            level += growth[hour, bar]
            peak, trough = max(peak, level), min(trough, level)
            fall = max(fall, peak - level)
        summary[0, hour], summary[1, hour], summary[2, hour], summary[3, hour] = level, peak, trough, fall
    return summary
