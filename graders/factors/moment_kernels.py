"""Rolling sums and moments, in constant time for each value, and without ever subtracting a value that left.

Rows are cut into segments as long as the window, after van Herk (1992). A window is then a tail of one segment and a
head of the next, and always holds the next one's first row. Every value is taken less that row, the pivot. So a flat
window gives exactly zero, a large offset costs no digits, and a missing or huge value touches only its own windows.

Arrays are bars by assets. A kernel fills the rows from `first` (at least `window - 1`) up to `last`. `start` is the
first row of the segment that holds `first`. Inner loops run along the assets, which the compiler vectorises.
"""

import numpy as np

from finbench.graders.compiled import fused_multiply_add, vector_kernel

SUM, MEAN, WEIGHTED = range(3)


@vector_kernel
def levels(x: np.ndarray, window: int, kind: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    assets = x.shape[1]
    tail, head = np.zeros((window, assets)), np.empty(assets)
    slope_tail, slope_head = np.zeros((window, assets)), np.empty(assets)
    total = float(window * (window + 1) // 2 if kind == WEIGHTED else window)
    for pivot in range(start, last, window):
        for back in range(1, min(window, pivot + 1)):
            for j in range(assets):
                tail[back, j] = tail[back - 1, j] + (x[pivot - back, j] - x[pivot, j])
            if kind == WEIGHTED:
                for j in range(assets):
                    slope_tail[back, j] = slope_tail[back - 1, j] + tail[back, j]
        head[:], slope_head[:] = 0.0, 0.0
        for t in range(pivot, min(pivot + window, last)):
            back = window - 1 - (t - pivot)
            for j in range(assets):
                head[j] += x[t, j] - x[pivot, j]
            if kind == WEIGHTED:
                for j in range(assets):
                    slope_head[j] += (x[t, j] - x[pivot, j]) * (t - pivot + 1)
            if t < first:
                continue
            for j in range(assets):
                beyond = head[j] + tail[back, j]
                if kind == WEIGHTED:
                    beyond = slope_head[j] + back * head[j] + slope_tail[back, j]
                # Rounded once, so that windows of prices with the same sum tie exactly, whatever their pivots.
                value = fused_multiply_add(x[pivot, j], total, beyond)
                if kind != SUM:
                    value = x[pivot, j] if beyond == 0.0 else value / total
                out[t, j] = value if abs(value) < np.inf else np.nan


@vector_kernel
def spreads(x: np.ndarray, window: int, root: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    """The variance, or its `root`."""
    assets = x.shape[1]
    tail1, tail2 = np.zeros((window, assets)), np.zeros((window, assets))
    head1, head2, centre = np.empty(assets), np.empty(assets), np.empty(assets)
    share, freedom = 1.0 / window, 1.0 / (window - 1)
    for pivot in range(start, last, window):
        for j in range(assets):
            head1[j], head2[j], centre[j] = 0.0, 0.0, x[pivot, j]
        for back in range(1, min(window, pivot + 1)):
            row, before1, before2, after1, after2 = (
                x[pivot - back],
                tail1[back - 1],
                tail2[back - 1],
                tail1[back],
                tail2[back],
            )
            for j in range(assets):
                d = row[j] - centre[j]
                after1[j], after2[j] = before1[j] + d, before2[j] + d * d
        for t in range(pivot, min(pivot + window, last)):
            back = window - 1 - (t - pivot)
            row, sum1, sum2, result = x[t], tail1[back], tail2[back], out[max(t, first)]
            for j in range(assets):
                d = row[j] - centre[j]
                head1[j] += d
                head2[j] += d * d
                s = head1[j] + sum1[j]
                variance = (head2[j] + sum2[j] - s * s * share) * freedom
                variance = variance if abs(variance) < np.inf else np.nan
                result[j] = np.sqrt(variance) if root else variance


@vector_kernel
def shapes(x: np.ndarray, window: int, fourth: int, start: int, first: int, last: int, out: np.ndarray) -> None:
    """Skewness, or with `fourth` excess kurtosis, corrected for the sample's size as G1 and G2 are."""
    assets, n = x.shape[1], float(window)
    tail, head, centre = np.zeros((4, window, assets)), np.empty((4, assets)), np.empty(assets)
    power = np.empty(assets)
    for pivot in range(start, last, window):
        for j in range(assets):
            centre[j] = x[pivot, j]
        head[:] = 0.0
        for back in range(1, min(window, pivot + 1)):
            power[:] = 1.0
            for order in range(4):
                row, before, after = x[pivot - back], tail[order, back - 1], tail[order, back]
                for j in range(assets):
                    power[j] *= row[j] - centre[j]
                    after[j] = before[j] + power[j]
        for t in range(pivot, min(pivot + window, last)):
            power[:] = 1.0
            for order in range(4):
                for j in range(assets):
                    power[j] *= x[t, j] - centre[j]
                    head[order, j] += power[j]
            back, result = window - 1 - (t - pivot), out[max(t, first)]
            for j in range(assets):
                m = (head[0, j] + tail[0, back, j]) * (1 / n)
                r2 = (head[1, j] + tail[1, back, j]) * (1 / n)
                r3 = (head[2, j] + tail[2, back, j]) * (1 / n)
                m2 = r2 - m * m
                if fourth:
                    m4 = (head[3, j] + tail[3, back, j]) * (1 / n) - m * (4 * r3 - m * (6 * r2 - 3 * m * m))
                    value = ((n + 1) * m4 / (m2 * m2) - 3 * (n - 1)) * ((n - 1) / ((n - 2) * (n - 3)))
                else:
                    value = (r3 - m * (3 * r2 - 2 * m * m)) / (m2 * np.sqrt(m2)) * (np.sqrt(n * (n - 1)) / (n - 2))
                result[j] = value if abs(value) < np.inf else np.nan


@vector_kernel
def pairs(
    x: np.ndarray, y: np.ndarray, window: int, scaled: int, start: int, first: int, last: int, out: np.ndarray
) -> None:
    """The covariance, or if `scaled` the correlation."""
    assets = x.shape[1]
    tail_x, tail_y, tail_xy = np.zeros((window, assets)), np.zeros((window, assets)), np.zeros((window, assets))
    tail_xx, tail_yy = np.zeros((window, assets)), np.zeros((window, assets))
    sum_x, sum_y, sum_xy = np.empty(assets), np.empty(assets), np.empty(assets)
    sum_xx, sum_yy, centre_x, centre_y = np.empty(assets), np.empty(assets), np.empty(assets), np.empty(assets)
    share, freedom = 1.0 / window, 1.0 / (window - 1)
    for pivot in range(start, last, window):
        for j in range(assets):
            centre_x[j], centre_y[j] = x[pivot, j], y[pivot, j]
            sum_x[j] = sum_y[j] = sum_xy[j] = sum_xx[j] = sum_yy[j] = 0.0
        for back in range(1, min(window, pivot + 1)):
            xs, ys = x[pivot - back], y[pivot - back]
            for j in range(assets):
                a, b = xs[j] - centre_x[j], ys[j] - centre_y[j]
                tail_x[back, j] = sum_x[j] = sum_x[j] + a
                tail_y[back, j] = sum_y[j] = sum_y[j] + b
                tail_xy[back, j] = sum_xy[j] = sum_xy[j] + a * b
                tail_xx[back, j] = sum_xx[j] = sum_xx[j] + a * a
                tail_yy[back, j] = sum_yy[j] = sum_yy[j] + b * b
        for j in range(assets):
            sum_x[j] = sum_y[j] = sum_xy[j] = sum_xx[j] = sum_yy[j] = 0.0
        for t in range(pivot, min(pivot + window, last)):
            back, xs, ys, result = max(0, window - 1 - (t - pivot)), x[t], y[t], out[max(t, first)]
            for j in range(assets):
                a, b = xs[j] - centre_x[j], ys[j] - centre_y[j]
                sum_x[j] += a
                sum_y[j] += b
                sum_xy[j] += a * b
                sum_xx[j] += a * a
                sum_yy[j] += b * b
                sx, sy = sum_x[j] + tail_x[back, j], sum_y[j] + tail_y[back, j]
                xy = sum_xy[j] + tail_xy[back, j] - sx * sy * share
                if scaled:
                    xx = sum_xx[j] + tail_xx[back, j] - sx * sx * share
                    yy = sum_yy[j] + tail_yy[back, j] - sy * sy * share
                    product = xx * yy
                    value = xy / np.sqrt(product)
                    value = -1.0 if value < -1.0 else 1.0 if value > 1.0 else value
                    result[j] = value if (product > 1e-300) & (product < np.inf) else np.nan
                else:
                    result[j] = xy * freedom if abs(xy) < np.inf else np.nan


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
