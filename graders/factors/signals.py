"""Factors as standardised signals over one period, and the sums from which a pool is fitted and scored.

Every figure depends on its expressions and the bars alone: never on the cache, the threads or the order of asking.
"""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from finbench.graders.factors import bar_kernels
from finbench.graders.factors.engine import Engine
from finbench.graders.factors.expression import Expression
from finbench.graders.factors.panel import Panel
from finbench.graders.factors.rule import Quality
from finbench.graders.factors.threads import blocks, share_blocks, share_rows

CACHE_BYTES = 1_400 * 1024**2
_TARGET = ""
"""Stands for the next bar's return among the keys of expressions."""


class Signals:
    """Scores the panel's rows from `first` on. Those before only warm up the windows. One caller at a time."""

    def __init__(self, panel: Panel, first: int = 0, threads: int | None = None, cache_bytes: int = CACHE_BYTES):
        self.engine = Engine(panel, threads)
        self._first = first
        returns = panel.forward_returns()[first:]
        self.shape = (len(returns), len(panel.symbols))
        self._scored = returns * 0.0
        self.target = self._standardised(returns)
        self._scored[~self.target.any(axis=1)] = np.nan
        self._delayed = self._standardised(panel.forward_returns(delay=1)[first:])
        self.bars = int(self.target.any(axis=1).sum())
        """How many have enough assets whose returns differ."""
        self._delayed_bars = int(self._delayed.any(axis=1).sum())
        self._room = cache_bytes // max(1, self.target.nbytes)
        self._cache: OrderedDict[str, np.ndarray] = OrderedDict()
        self._products: dict[frozenset[str], float] = {}

    def of(self, expressions: Sequence[Expression]) -> list[np.ndarray]:
        """Each as bars by assets: z-scores over the root of the bar's number of assets, and 0 where missing."""
        wanted = {expression.key: expression for expression in expressions}
        absent = [expression for key, expression in wanted.items() if key not in self._cache]
        unwanted = [key for key in self._cache if key not in wanted]
        for key in unwanted[: max(0, len(self._cache) + len(absent) - self._room)]:
            del self._cache[key]
        for expression, values in zip(absent, self.engine.each(absent), strict=True):
            self._cache[expression.key] = self._standardised(values[self._first :])
        for key in wanted:
            self._cache.move_to_end(key)
        return [self._cache[expression.key] for expression in expressions]

    def moments(self, expressions: Sequence[Expression]) -> tuple[np.ndarray, np.ndarray]:
        """The mean products of the z-scores with each other, and with the target's: for whole factors, their ICs."""
        keys = [expression.key for expression in expressions]
        pairs = dict.fromkeys(frozenset((key, other)) for key in keys for other in (*keys, _TARGET))
        if absent := [pair for pair in pairs if pair not in self._products]:
            arrays = dict(zip(keys, self.of(expressions), strict=True)) | {_TARGET: self.target}
            sums = self._dots([(arrays[min(pair)], arrays[max(pair)]) for pair in absent])
            self._products.update(zip(absent, sums / max(1, self.bars), strict=True))
        mutual = np.array([[self._products[frozenset((key, other))] for other in keys] for key in keys])
        return mutual, np.array([self._products[frozenset((key, _TARGET))] for key in keys])

    def quality(self, expressions: Sequence[Expression], weights: Sequence[float]) -> Quality:
        terms, ics = self._terms(expressions, weights), np.zeros((2, self.shape[0]))

        def fill(run: slice) -> None:
            total = _blended(terms, run, self.shape[1])
            bar_kernels.cosines(total, self.target[run], ics[0, run])
            bar_kernels.cosines(total, self._delayed[run], ics[1, run])

        share_blocks(fill, *self.shape, self.engine.threads)
        return Quality(float(ics[0].sum()) / max(1, self.bars), float(ics[1].sum()) / max(1, self._delayed_bars))

    def blend(self, expressions: Sequence[Expression], weights: Sequence[float]) -> np.ndarray:
        """The weighted sum of the signals. It takes them one at a time, and so needs no room for them all."""
        total = np.zeros(self.shape)
        for expression, weight in zip(expressions, weights, strict=True):
            if weight:
                bar_kernels.add_scaled(total.ravel(), weight, self.of([expression])[0].ravel())
        return total

    def quality_of(self, blend: np.ndarray) -> Quality:
        ic, delayed = (float(bar_cosines(blend, target).sum()) for target in (self.target, self._delayed))
        return Quality(ic / max(1, self.bars), delayed / max(1, self._delayed_bars))

    def _terms(self, expressions: Sequence[Expression], weights: Sequence[float]) -> list[tuple[float, np.ndarray]]:
        used = [number for number, weight in enumerate(weights) if weight]
        arrays = self.of([expressions[number] for number in used])
        return [(float(weights[number]), array) for number, array in zip(used, arrays, strict=True)]

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        out = np.empty(self.shape)

        def fill(first: int, last: int) -> None:
            bar_kernels.standardise(values[first:last], self._scored[first:last], out[first:last])

        share_rows(fill, 0, *self.shape, self.engine.threads)
        return out

    def _dots(self, pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Block by block, so that a newcomer is read from memory once, and not once for each member."""
        column = {run.start: number for number, run in enumerate(blocks(*self.shape))}
        sums = np.empty((len(pairs), len(column)))

        def fill(run: slice) -> None:
            sums[:, column[run.start]] = [bar_kernels.dot(x[run].ravel(), y[run].ravel()) for x, y in pairs]

        share_blocks(fill, *self.shape, self.engine.threads)
        return sums.sum(axis=1)


def bar_cosines(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each bar's correlation of two blends of signals, and 0 where either is all zeros."""
    out = np.empty(len(x))
    bar_kernels.cosines(x, y, out)
    return out


def similarity(x: np.ndarray, y: np.ndarray) -> float | None:
    """The mean per-bar correlation of two blends, over the bars on which both say something, if there are any."""
    both = x.any(axis=1) & y.any(axis=1)
    return float(bar_cosines(x, y)[both].mean()) if both.any() else None


def _blended(terms: list[tuple[float, np.ndarray]], run: slice, width: int) -> np.ndarray:
    total = np.zeros((run.stop - run.start, width))
    for weight, signal in terms:
        bar_kernels.add_scaled(total.ravel(), weight, signal[run].ravel())
    return total
