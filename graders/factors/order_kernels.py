"""Rolling ranks and medians. They compare many assets at once and never branch on a value.

Arrays are bars by assets. A kernel fills the rows from `first` (at least `window - 1`) up to `last`.
"""

import numpy as np

from finbench.graders.compiled import vector_kernel


@vector_kernel
def ranks(x: np.ndarray, window: int, first: int, last: int, out: np.ndarray) -> None:
    assets = x.shape[1]
    halves, missing, now = np.empty(assets, np.int64), np.zeros(assets, np.int64), np.empty(assets)
    for t in range(first - window + 1, last):
        row = x[t]
        for j in range(assets):
            now[j], halves[j] = row[j], 2
            missing[j] = window if row[j] != row[j] else missing[j] - 1
        if t < first:
            continue
        # A lower value counts two halves, and an equal one counts one. Four rows at a time spare loads and stores.
        back = t - window + 1
        while back + 4 <= t:
            a, b, c, d = x[back], x[back + 1], x[back + 2], x[back + 3]
            for j in range(assets):
                v = now[j]
                lower = np.int64(a[j] < v) + np.int64(b[j] < v) + np.int64(c[j] < v) + np.int64(d[j] < v)
                halves[j] += lower + (a[j] <= v) + (b[j] <= v) + (c[j] <= v) + (d[j] <= v)
            back += 4
        for rest in range(back, t):
            a = x[rest]
            for j in range(assets):
                halves[j] += np.int64(a[j] < now[j]) + (a[j] <= now[j])
        result = out[t]
        for j in range(assets):
            result[j] = np.nan if missing[j] > 0 else np.int32(halves[j]) / (2.0 * window)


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
