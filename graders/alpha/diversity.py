"""How rollouts vary: the range of their results, the correlations of what they made, and what features encode."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from finbench.core.undefined import Undefined

Family = Literal["price action", "flow and liquidity", "price-flow interaction", "other"]
SENSITIVE = 0.1
"""A feature depends on a kind of input if its score for that kind is at least this."""
_BINS = 10


@dataclass(frozen=True)
class Spread:
    n: int
    mean: float
    p20: float
    p80: float


@dataclass(frozen=True)
class Correlations(Spread):
    """Absolute Pearson correlations of `n` pairs."""

    histogram: tuple[float, ...]
    """The share of pairs in each tenth of the range from 0 to 1."""


def spread(values: Iterable[float | Undefined | None], reason: str) -> Spread | Undefined:
    known = [value for value in values if value is not None and not isinstance(value, Undefined)]
    if not known:
        return Undefined(reason)
    low, high = np.percentile(known, [20, 80])
    return Spread(len(known), float(np.mean(known)), float(low), float(high))


def pairs_between(series: Sequence[np.ndarray], groups: Sequence[object]) -> np.ndarray:
    """The absolute correlation of each pair of series from different groups. Constants have none."""
    varying = [number for number, values in enumerate(series) if values.min() < values.max()]
    if len(varying) < 2:
        return np.empty(0)
    labels = pd.factorize(pd.Series([groups[number] for number in varying]))[0]
    matrix = np.abs(np.corrcoef([series[number] / np.abs(series[number]).max() for number in varying]))
    return matrix[np.triu(labels[:, None] != labels)]


def distribution(pairs: np.ndarray, reason: str) -> Correlations | Undefined:
    summary = spread(pairs, reason)
    if isinstance(summary, Undefined):
        return summary
    shares = np.histogram(pairs, _BINS, (0, 1))[0] / len(pairs)
    return Correlations(summary.n, summary.mean, summary.p20, summary.p80, tuple(shares.tolist()))


def sensitivity(original: np.ndarray, swapped: np.ndarray) -> float:
    """One less the rank correlation of a feature with itself once some of its inputs come from another period."""
    if np.allclose(original, swapped, rtol=1e-6, atol=0):
        return 0.0
    if original.min() == original.max() or swapped.min() == swapped.max():
        return 1.0
    ranks = [pd.Series(values).rank() for values in (original, swapped)]
    return float(np.clip(1 - np.corrcoef(ranks)[0, 1], 0, 1))


def family(price_score: float, liquidity_score: float) -> Family:
    if price_score >= SENSITIVE:
        return "price-flow interaction" if liquidity_score >= SENSITIVE else "price action"
    return "flow and liquidity" if liquidity_score >= SENSITIVE else "other"
