"""Rolling sums and moments, in constant time for each value, and without ever subtracting a value that left.

Rows are cut into segments as long as the window, after van Herk (1992). A window is then a tail of one segment and a
head of the next, and always holds the next one's first row. Every value is taken less that row, the pivot. So a flat
window gives exactly zero, a large offset costs no digits, and a missing or huge value touches only its own windows.

Arrays are bars by at least `LANES` assets. A kernel fills the rows from `first` (at least `window - 1`) up to `last`.
`start` is the first row of the segment that holds `first`. It walks down each strip of `LANES` assets, the last strip
overlapping its neighbour, while it fetches the next segment in the order in which that lies in memory.
"""

import numpy as np

from finbench.graders.compiled import vector_kernel
from finbench.graders.factors.lanes import (
    LANES,
    all_lanes,
    fused_multiply_add,
    if_below,
    load,
    prefetch,
    size,
    sqrt,
    store,
)

SUM, MEAN, WEIGHTED = range(3)
_ABOVE_ZERO = 5e-324


@vector_kernel
def levels(x: np.ndarray, window: int, kind: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    assets, tails, zero = x.shape[1], np.zeros(window * LANES), all_lanes(0.0)
    total = float(window * (window + 1) // 2 if kind == WEIGHTED else window)
    for pivot in range(start, last, window):
        ahead = (pivot + window) * assets
        for strip in range(0, assets, LANES):
            at = pivot * assets + min(strip, assets - LANES)
            centre, plain, sloped = load(x, at), zero, zero
            for back in range(1, min(window, pivot + 1)):
                plain = plain + (load(x, at - back * assets) - centre)
                sloped = sloped + plain
                store(tails, back * LANES, sloped if kind == WEIGHTED else plain)
            plain = sloped = zero
            for step in range(min(window, last - pivot)):
                ahead += LANES
                prefetch(x, ahead), prefetch(out, ahead)
                back, d = window - 1 - step, load(x, at + step * assets) - centre
                plain, sloped = plain + d, sloped + d * (step + 1)
                beyond = load(tails, back * LANES) + (sloped + plain * back if kind == WEIGHTED else plain)
                # Rounded once, so that windows of prices with the same sum tie exactly, whatever their pivots.
                value = fused_multiply_add(centre, total, beyond)
                if kind != SUM:
                    value = if_below(size(beyond), _ABOVE_ZERO, centre, value / total)
                if pivot + step >= first:
                    store(out, at + step * assets, if_below(size(value), np.inf, value, np.nan))


@vector_kernel
def spreads(x: np.ndarray, window: int, root: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    """The variance, or its `root`."""
    assets, tails, zero = x.shape[1], np.zeros(window * 2 * LANES), all_lanes(0.0)
    share, freedom = 1.0 / window, 1.0 / (window - 1)
    for pivot in range(start, last, window):
        ahead = (pivot + window) * assets
        for strip in range(0, assets, LANES):
            at = pivot * assets + min(strip, assets - LANES)
            centre, s1, s2 = load(x, at), zero, zero
            for back in range(1, min(window, pivot + 1)):
                d, tail = load(x, at - back * assets) - centre, back * 2 * LANES
                s1, s2 = s1 + d, s2 + d * d
                store(tails, tail, s1), store(tails, tail + LANES, s2)
            s1 = s2 = zero
            for step in range(min(window, last - pivot)):
                ahead += LANES
                prefetch(x, ahead), prefetch(out, ahead)
                d, tail = load(x, at + step * assets) - centre, (window - 1 - step) * 2 * LANES
                s1, s2 = s1 + d, s2 + d * d
                whole = s1 + load(tails, tail)
                variance = (s2 + load(tails, tail + LANES) - whole * whole * share) * freedom
                variance = if_below(size(variance), np.inf, variance, np.nan)
                if pivot + step >= first:
                    store(out, at + step * assets, sqrt(variance) if root else variance)


@vector_kernel
def shapes(x: np.ndarray, window: int, fourth: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    """Skewness, or with `fourth` excess kurtosis, corrected for the sample's size as G1 and G2 are."""
    assets, tails, zero, n = x.shape[1], np.zeros(window * 4 * LANES), all_lanes(0.0), float(window)
    share, correction = 1 / n, (n - 1) / ((n - 2) * (n - 3)) if fourth else (n * (n - 1)) ** 0.5 / (n - 2)
    for pivot in range(start, last, window):
        ahead = (pivot + window) * assets
        for strip in range(0, assets, LANES):
            at = pivot * assets + min(strip, assets - LANES)
            centre, s1, s2, s3, s4 = load(x, at), zero, zero, zero, zero
            for back in range(1, min(window, pivot + 1)):
                d, tail = load(x, at - back * assets) - centre, back * 4 * LANES
                s1, s2, s3, s4 = s1 + d, s2 + d * d, s3 + d * d * d, s4 + (d * d) * (d * d)
                store(tails, tail, s1), store(tails, tail + LANES, s2)
                store(tails, tail + 2 * LANES, s3), store(tails, tail + 3 * LANES, s4)
            s1 = s2 = s3 = s4 = zero
            for step in range(min(window, last - pivot)):
                ahead += LANES
                prefetch(x, ahead), prefetch(out, ahead)
                d, tail = load(x, at + step * assets) - centre, (window - 1 - step) * 4 * LANES
                s1, s2, s3, s4 = s1 + d, s2 + d * d, s3 + d * d * d, s4 + (d * d) * (d * d)
                m, r2 = (s1 + load(tails, tail)) * share, (s2 + load(tails, tail + LANES)) * share
                r3, r4 = (s3 + load(tails, tail + 2 * LANES)) * share, (s4 + load(tails, tail + 3 * LANES)) * share
                m2 = r2 - m * m
                if fourth:
                    value = (r4 - m * (4.0 * r3 - m * (6.0 * r2 - 3.0 * m * m))) / (m2 * m2) * (n + 1) - 3 * (n - 1)
                else:
                    value = (r3 - m * (3.0 * r2 - 2.0 * m * m)) / (m2 * sqrt(m2))
                if pivot + step >= first:
                    store(out, at + step * assets, if_below(size(value), np.inf, value * correction, np.nan))


@vector_kernel
def pairs(
    x: np.ndarray, y: np.ndarray, window: int, scaled: int, start: int, first: int, last: int, out: np.ndarray
) -> None:
    """The covariance, or if `scaled` the correlation."""
    assets, tails, zero = x.shape[1], np.zeros(window * 5 * LANES), all_lanes(0.0)
    share, freedom = 1.0 / window, 1.0 / (window - 1)
    for pivot in range(start, last, window):
        ahead = (pivot + window) * assets
        for strip in range(0, assets, LANES):
            at = pivot * assets + min(strip, assets - LANES)
            centre_x, centre_y = load(x, at), load(y, at)
            sx = sy = sxy = sxx = syy = zero
            for back in range(1, min(window, pivot + 1)):
                a, b = load(x, at - back * assets) - centre_x, load(y, at - back * assets) - centre_y
                sx, sy, sxy, sxx, syy, tail = sx + a, sy + b, sxy + a * b, sxx + a * a, syy + b * b, back * 5 * LANES
                store(tails, tail, sx), store(tails, tail + LANES, sy), store(tails, tail + 2 * LANES, sxy)
                store(tails, tail + 3 * LANES, sxx), store(tails, tail + 4 * LANES, syy)
            sx = sy = sxy = sxx = syy = zero
            for step in range(min(window, last - pivot)):
                ahead += LANES
                prefetch(x, ahead), prefetch(y, ahead), prefetch(out, ahead)
                a, b = load(x, at + step * assets) - centre_x, load(y, at + step * assets) - centre_y
                sx, sy, sxy, sxx, syy = sx + a, sy + b, sxy + a * b, sxx + a * a, syy + b * b
                tail = (window - 1 - step) * 5 * LANES
                all_x, all_y = sx + load(tails, tail), sy + load(tails, tail + LANES)
                xy = sxy + load(tails, tail + 2 * LANES) - all_x * all_y * share
                if scaled:
                    xx = sxx + load(tails, tail + 3 * LANES) - all_x * all_x * share
                    both = xx * (syy + load(tails, tail + 4 * LANES) - all_y * all_y * share)
                    value = xy / sqrt(if_below(1e-300, both, if_below(both, np.inf, both, np.nan), np.nan))
                    value = if_below(value, -1.0, -1.0, if_below(1.0, value, 1.0, value))
                else:
                    value = if_below(size(xy), np.inf, xy * freedom, np.nan)
                if pivot + step >= first:
                    store(out, at + step * assets, value)


@vector_kernel
def exponential(x: np.ndarray, span: int, out: np.ndarray) -> None:
    """Weights fall by 1 - 2 / (span + 1) a bar, through gaps too. The mean moves by differences, so flat stays flat."""
    assets, decay = x.shape[1], 1.0 - 2.0 / (span + 1)
    mean, weight, seen = np.zeros(assets), np.zeros(assets), np.zeros(assets)
    for t in range(x.shape[0]):
        for j in range(assets):
            known, before = x[t, j] == x[t, j], weight[j] * decay
            weight[j], seen[j] = before + known, seen[j] + known
            moved = x[t, j] + (mean[j] - x[t, j]) * (before / weight[j])
            mean[j] = moved if known else mean[j]
            out[t, j] = moved if (seen[j] >= span) & (abs(moved) < np.inf) else np.nan
