"""Sums across the assets of each bar: standardising, correlating and blending. Arrays are bars by assets."""

import numpy as np

from finbench.graders.compiled import summing_kernel
from finbench.graders.ic import FEWEST_EVENTS

_FLAT = 1e-14
"""A spread below this share of the level is rounding, as in Corr(x, x, n), and must not be blown up into a signal."""


@summing_kernel
def correlations(x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Each bar's Pearson correlation over the assets that have both values. NaN if too few do, or either is flat."""
    assets = x.shape[1]
    for t in range(x.shape[0]):
        xs, ys = x[t], y[t]
        pivot = 0
        while pivot < assets - 1 and not (xs[pivot] == xs[pivot] and ys[pivot] == ys[pivot]):
            pivot += 1
        x0, y0 = xs[pivot], ys[pivot]
        n = sx = sy = xx = yy = xy = 0.0
        for j in range(assets):
            a, b = xs[j] - x0, ys[j] - y0
            known = (a == a) & (b == b)
            a, b = a if known else 0.0, b if known else 0.0
            n += 1.0 if known else 0.0
            sx, sy, xx, yy, xy = sx + a, sy + b, xx + a * a, yy + b * b, xy + a * b
        size_x, size_y = np.sqrt(xx - sx * sx / n), np.sqrt(yy - sy * sy / n)
        varies = size_x > _FLAT * abs(x0) * np.sqrt(n) and size_y > _FLAT * abs(y0) * np.sqrt(n)
        defined = varies and n >= FEWEST_EVENTS and size_x < np.inf and size_y < np.inf
        out[t] = max(-1.0, min(1.0, (xy - sx * sy / n) / (size_x * size_y))) if defined else np.nan


@summing_kernel
def standardise(x: np.ndarray, scored: np.ndarray, out: np.ndarray) -> None:
    """Z-scores among each bar's `scored` assets, over the root of their number. Missing and flat become 0.

    The dot product of two such rows is their correlation, if neither had a missing value. `scored` holds 0 for an
    asset that takes part and NaN for the others.
    """
    assets = x.shape[1]
    for t in range(x.shape[0]):
        xs, mask, result = x[t], scored[t], out[t]
        pivot = 0
        while pivot < assets - 1 and not (xs[pivot] == xs[pivot] and mask[pivot] == 0.0):
            pivot += 1
        x0 = xs[pivot]
        members = n = total = squares = 0.0
        for j in range(assets):
            d = xs[j] - x0
            known = (d == d) & (mask[j] == 0.0)
            result[j] = d if known else np.nan
            d = d if known else 0.0
            members += 1.0 if mask[j] == 0.0 else 0.0
            n += 1.0 if known else 0.0
            total, squares = total + d, squares + d * d
        mean = total / n
        spread = np.sqrt(squares / n - mean * mean)
        if n >= FEWEST_EVENTS and _FLAT * abs(x0) < spread < np.inf:
            scale = 1.0 / (spread * np.sqrt(members))
            for j in range(assets):
                result[j] = (result[j] - mean) * scale if result[j] == result[j] else 0.0
        else:
            result[:] = 0.0


@summing_kernel
def products(x: np.ndarray, y: np.ndarray, first: int, last: int, out: np.ndarray) -> None:
    """The dot product of each of some rows. Unlike BLAS, it adds in one order however many threads there are."""
    for t in range(first, last):
        xs, ys, total = x[t], y[t], 0.0
        for j in range(len(xs)):
            total += xs[j] * ys[j]
        out[t] = total


@summing_kernel
def add_scaled(total: np.ndarray, weight: float, x: np.ndarray) -> None:
    for i in range(len(x)):
        total[i] += weight * x[i]
