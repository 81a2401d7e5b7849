"""Daily returns from one market factor, with fat tails."""

import numpy as np


def fat_tailed(rng: np.random.Generator, volatility: float | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Student's t with 5 degrees of freedom, scaled to `volatility` and kept short of wiping a stock out."""
    return np.clip(volatility * rng.standard_t(5, shape) * np.sqrt(3 / 5), -0.3, 0.3)


def market_returns(rng: np.random.Generator, sessions: int) -> np.ndarray:
    return 0.0004 + fat_tailed(rng, 0.01, (sessions,))


def stock_returns(rng: np.random.Generator, market: np.ndarray, stocks: int) -> np.ndarray:
    """Sessions by stocks. Each stock has its own beta and its own volatility."""
    betas, volatilities = rng.uniform(0.6, 1.6, stocks), rng.uniform(0.010, 0.018, stocks)
    return np.outer(market, betas) + fat_tailed(rng, volatilities, (len(market), stocks))


def levels(returns: np.ndarray, first: float | np.ndarray = 100.0) -> np.ndarray:
    return first * np.cumprod(1 + returns, axis=0)
