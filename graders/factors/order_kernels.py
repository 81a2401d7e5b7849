"""Rolling ranks and medians. They compare many assets at once and never branch on a value.

Arrays are bars by assets. A kernel fills the rows from `first` (at least `window - 1`) up to `last`.
"""

import numpy as np

from finbench.graders.compiled import vector_kernel
from finbench.graders.factors.lanes import COUNT_FROM, LANES, all_lanes, count_halves, if_below, load, prefetch, store


@vector_kernel
def ranks(x: np.ndarray, window: int, first: int, last: int, out: np.ndarray) -> None:
    """Needs at least `LANES` assets. Four rows are counted side by side, so that no count waits for another."""
    assets, itself = x.shape[1], all_lanes(COUNT_FROM + 2)
    latest_missing = np.full(assets, -np.inf)
    for t in range(first - window + 1, first):
        for j in range(assets):
            latest_missing[j] = latest_missing[j] if x[t, j] == x[t, j] else t
    before = latest_missing.copy()
    for t in range(first, last, 4):
        t1, t2, t3, ahead = min(t + 1, last - 1), min(t + 2, last - 1), min(t + 3, last - 1), (t + 4) * assets
        # The last strip overlaps its neighbour, and must not read what that has just written.
        before, latest_missing = latest_missing, before
        for strip in range(0, assets, LANES):
            for _ in range(2):
                ahead += 2 * LANES
                prefetch(x, ahead), prefetch(out, ahead)
            j = min(strip, assets - LANES)
            a, b, c, d = t * assets + j, t1 * assets + j, t2 * assets + j, t3 * assets + j
            now_a, now_b, now_c, now_d = load(x, a), load(x, b), load(x, c), load(x, d)
            of_a = of_b = of_c = of_d = itself
            for lag in range(1, window):
                back = lag * assets
                of_a, of_b = count_halves(of_a, load(x, a - back), now_a), count_halves(of_b, load(x, b - back), now_b)
                of_c, of_d = count_halves(of_c, load(x, c - back), now_c), count_halves(of_d, load(x, d - back), now_d)
            missing = load(before, j)
            for row, now, halves in ((t, now_a, of_a), (t1, now_b, of_b), (t2, now_c, of_c), (t3, now_d, of_d)):
                missing, rank = if_below(now, np.inf, missing, row), (halves - COUNT_FROM) / (2 * window)
                store(out, row * assets + j, if_below(missing, row - window + 1, rank, np.nan))
            store(latest_missing, j, missing)


@vector_kernel
def medians(x: np.ndarray, window: int, deviation: int, first: int, last: int, out: np.ndarray) -> None:
    """The median, or the median absolute `deviation` from it. Each window is kept sorted, missing values last."""
    assets = x.shape[1]
    ordered = np.full((window + 1, assets), np.inf)
    old, new, below = np.full(assets, np.inf), np.empty(assets), np.empty(assets)
    middle, nearest = np.empty(assets), np.empty((2, assets))
    for t in range(first - window + 1, last):
        row, leaving = x[t], x[max(t - window, 0)]
        for j in range(assets):
            new[j], below[j] = row[j] if row[j] == row[j] else np.inf, -np.inf
            old[j] = leaving[j] if (t > first) & (leaving[j] == leaving[j]) else np.inf
        for place in range(window):
            here, above = ordered[place], ordered[place + 1]
            for j in range(assets):
                low, high = here[j], above[j]
                kept = low if low < old[j] else high
                pushed = below[j] if below[j] > new[j] else new[j]
                here[j], below[j] = pushed if pushed < kept else kept, kept
        if t < first:
            continue
        lower, upper, top, result = ordered[(window - 1) // 2], ordered[window // 2], ordered[window - 1], out[t]
        for j in range(assets):
            result[j] = middle[j] = 0.5 * lower[j] + 0.5 * upper[j] if top[j] < np.inf else np.nan
        if not deviation:
            continue
        # The k values nearest to the median are neighbours in the sorted window.
        for side in range(2):
            reach, best = (window - 1 + side) // 2, nearest[side]
            best[:] = np.inf
            for place in range(window - reach):
                lower, upper = ordered[place], ordered[place + reach]
                for j in range(assets):
                    down, up = middle[j] - lower[j], upper[j] - middle[j]
                    far = down if down > up else up
                    best[j] = far if far < best[j] else best[j]
        for j in range(assets):
            value = 0.5 * nearest[0, j] + 0.5 * nearest[1, j]
            result[j] = value if value < np.inf else np.nan
