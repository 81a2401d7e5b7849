"""What the tasks share in cutting an instance from a user's files."""

import numpy as np
import pandas as pd


def longest_stretches(prices: pd.DataFrame) -> pd.DataFrame:
    """`date, ticker, close`. Levels from files that do not overlap cannot be compared, so a stock keeps one stretch."""
    prices = prices.dropna(subset="close")
    longest = prices.groupby(["ticker", "segment"], observed=True).size().sort_values().reset_index()
    return prices.merge(longest.drop_duplicates("ticker", keep="last")[["ticker", "segment"]])[
        ["date", "ticker", "close"]
    ]


def random_stretch(rng: np.random.Generator, length: int, most: int) -> slice:
    """Most of `length` consecutive rows, and no more than `most` of them."""
    size = int(min(length, most) * rng.uniform(0.75, 0.95))
    start = int(rng.integers(length - size + 1))
    return slice(start, start + size)
