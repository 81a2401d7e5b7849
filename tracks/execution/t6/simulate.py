"""A simulated panel in which a few of 94 characteristics predict returns, partly in curves and in pairs.

The signal is far stronger than in any real market, so that a few hundred stocks are enough to find it.
"""

import numpy as np
import pandas as pd

from finbench.tracks.execution.t6.names import MONTHS_BETWEEN_CHANGES
from finbench.tracks.execution.t6.panel import Panel
from finbench.tracks.execution.t6.sizes import Size

OLS3 = ["mvel1", "bm", "mom12m"]
_FLAGS = ("convind", "divi", "divo", "rd", "securedind", "sin")
_COUNTS = ("age", "ms", "nincr", "ps")
_SKEWED = ("mvel1", "bm", "baspread", "dolvol", "idiovol", "ill", "lev", "retvol", "sp", "turn", "zerotrade")
_LISTED_SHARE = 0.75


def simulate(rng: np.random.Generator, size: Size) -> Panel:
    """Arrays are months by stocks."""
    shape = length, count = 12 * size.years + 1, round(size.stocks / _LISTED_SHARE)
    months = 12 * int(rng.integers(1990, 2005)) - 1 + np.arange(length)
    permnos = 10_001 + np.sort(rng.choice(80_000, count, replace=False))
    first = np.where(rng.random(count) < 0.3, rng.integers(0, length, count), 0)
    last = np.where(rng.random(count) < 0.3, rng.integers(first, length), length)
    step = np.arange(length)[:, None]
    listed = (step >= first) & (step <= last) & (rng.random(shape) > 0.01)
    month, stock = np.nonzero(listed)
    keys = {"month": months[month], "permno": permnos[stock]}

    others = rng.choice([name for name in MONTHS_BETWEEN_CHANGES if name not in (*OLS3, *_FLAGS)], 5, replace=False)
    drivers, columns = {}, {}
    for name, interval in MONTHS_BETWEEN_CHANGES.items():
        state = _persistent(rng, shape, interval)
        if name in (*OLS3, *others):
            drivers[name] = np.tanh(state)
        columns[name] = _observed(rng, name, state)[listed]
    # A series that starts late leaves whole months blank.
    columns["stdacc"][month < rng.integers(3, 12)] = np.nan

    riskfree = (rng.uniform(0.002, 0.004) * (1 + 0.5 * np.sin(np.arange(length) / 15 + rng.uniform(0, 6)))).round(5)
    returns = _excess_returns(rng, [drivers[name] for name in (*OLS3, *others)]) + riskfree[:, None]
    returns = np.where(rng.random(shape) < 0.015, np.nan, returns.clip(-0.95).round(6))
    return Panel(
        pd.DataFrame(keys | columns),
        pd.DataFrame(keys | {"ret": returns[listed]}),
        pd.DataFrame({"month": months, "rf": riskfree}),
    )


def _persistent(rng: np.random.Generator, shape: tuple[int, int], interval: int) -> np.ndarray:
    """Standard normal values that change every `interval` months, at a different time for each stock."""
    length, count = shape
    values = rng.normal(size=(length // interval + 2, count))
    memory = 0.85 if interval == 1 else 0.7
    for row in range(1, len(values)):
        values[row] = memory * values[row - 1] + np.sqrt(1 - memory**2) * values[row]
    return np.take_along_axis(values, (np.arange(length)[:, None] + rng.integers(0, interval, count)) // interval, 0)


def _observed(rng: np.random.Generator, name: str, state: np.ndarray) -> np.ndarray:
    """Flags and counts tie heavily, sizes are skewed, and some stocks never report a value."""
    if name in _FLAGS:
        values = (state > 1).astype(float)
    elif name in _COUNTS:
        values = (4 + 2 * state).round().clip(0)
    else:
        values = (np.exp(1.5 * state) if name in _SKEWED else np.sinh(state) / 4).round(4)
    blank_share = 0.05 if name in OLS3 else rng.uniform(0, 0.2)
    blank = (rng.random(state.shape[1]) < blank_share) | (rng.random(state.shape) < 0.02)
    return np.where(blank, np.nan, values)


def _excess_returns(rng: np.random.Generator, drivers: list[np.ndarray]) -> np.ndarray:
    size, value, momentum, *others = drivers
    length, count = size.shape
    expected = 0.015 * (value + momentum - size) + 0.025 * (others[0] - others[1]) + 0.015 * others[2]
    expected += 0.04 * size * momentum + 0.06 * (others[3] ** 2 - 0.4) + 0.03 * (others[4] > 0.5)
    # Each premium varies from month to month, or a long-short portfolio would have almost no risk.
    styles = sum(rng.normal(0, 0.015, (length, 1)) * driver for driver in drivers)
    returns = np.roll(expected + styles, 1, axis=0)
    returns[0] = 0
    market = rng.normal(0.004, 0.02, (length, 1)) * rng.uniform(0.6, 1.4, count)
    return returns + market + rng.uniform(0.03, 0.07, count) * rng.standard_t(5, (length, count))
