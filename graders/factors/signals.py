"""Factors as standardised signals over one period, and the sums from which a pool is fitted and scored.

Each pair's product is kept bar by bar, so a submission reads the members once, and any weights are then scored from
the products alone. Every figure depends on its expressions and the bars: never on the cache, the threads or the order
of asking.
"""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from finbench.graders.factors import bar_kernels
from finbench.graders.factors.engine import Engine
from finbench.graders.factors.expression import Expression
from finbench.graders.factors.panel import Panel
from finbench.graders.factors.rule import PoolRule, Quality
from finbench.graders.factors.threads import share_blocks, share_rows

CACHE_BYTES = 1_400 * 1024**2
_TARGET, _DELAYED = "next return", "the return after"
"""Their keys, which no expression has."""
_CANCELLED = 1e-14
"""A blend with less than this share of its squared weights left is rounding."""
Pair = tuple[str, str]


class Signals:
    """Scores the panel's rows from `first` on. Those before only warm up the windows. One caller at a time."""

    def __init__(self, panel: Panel, first: int = 0, threads: int | None = None, cache_bytes: int = CACHE_BYTES):
        self.engine = Engine(panel, threads)
        self._first = first
        returns = panel.forward_returns()[first:]
        self.shape = rows, assets = (len(returns), len(panel.symbols))
        self._scored = returns * 0.0
        target = self._standardised(returns)
        self._scored[~target.any(axis=1)] = np.nan
        self._targets = {_TARGET: target, _DELAYED: self._standardised(panel.forward_returns(delay=1)[first:])}
        self._squares = [bar_products(each, each) for each in self._targets.values()]
        self.bars = int(np.count_nonzero(self._squares[0]))
        """How many have enough assets whose returns differ."""
        # A signal brings about one product for each member that it meets.
        self._room = cache_bytes // max(1, 8 * rows * (assets + PoolRule().capacity))
        self._cache: OrderedDict[str, np.ndarray] = OrderedDict()
        self._products: dict[Pair, tuple[np.ndarray, float]] = {}
        """Bar by bar, and their mean."""

    def of(self, expressions: Sequence[Expression]) -> list[np.ndarray]:
        """Each as bars by assets: z-scores over the root of the bar's number of assets, and 0 where missing."""
        wanted = {expression.key: expression for expression in expressions}
        if absent := [expression for key, expression in wanted.items() if key not in self._cache]:
            unwanted = [key for key in self._cache if key not in wanted]
            self._forget({*unwanted[: max(0, len(self._cache) + len(absent) - self._room)]})
        for expression, values in zip(absent, self.engine.each(absent), strict=True):
            self._cache[expression.key] = self._standardised(values[self._first :])
        for key in wanted:
            self._cache.move_to_end(key)
        return [self._cache[expression.key] for expression in expressions]

    def moments(self, expressions: Sequence[Expression]) -> tuple[np.ndarray, np.ndarray]:
        """The mean products of the z-scores with each other, and with the target's: for whole factors, their ICs."""
        keys = self._multiply(expressions)
        mutual = np.array([[self._products[_pair(key, other)][1] for other in keys] for key in keys])
        return mutual, np.array([self._products[_pair(key, _TARGET)][1] for key in keys])

    def quality(self, expressions: Sequence[Expression], weights: Sequence[float]) -> Quality:
        used = [number for number, weight in enumerate(weights) if weight]
        keys = self._multiply([expressions[number] for number in used])
        terms = list(zip(keys, (float(weights[number]) for number in used), strict=True))
        squares, *with_targets = np.zeros((3, self.shape[0]))
        for (i, (key, weight)), (j, (other, other_weight)) in combinations_with_replacement(enumerate(terms), 2):
            bar_kernels.add_scaled(
                squares, weight * other_weight * (1 + (i != j)), self._products[_pair(key, other)][0]
            )
        for total, target in zip(with_targets, self._targets, strict=True):
            for key, weight in terms:
                bar_kernels.add_scaled(total, weight, self._products[_pair(key, target)][0])
        squares[squares < _CANCELLED * sum(weight**2 for _, weight in terms)] = 0
        return self._quality(squares, with_targets)

    def blend(self, expressions: Sequence[Expression], weights: Sequence[float]) -> np.ndarray:
        """The weighted sum of the signals. It takes them one at a time, and so needs no room for them all."""
        total = np.zeros(self.shape)
        for expression, weight in zip(expressions, weights, strict=True):
            if weight:
                bar_kernels.add_scaled(total.ravel(), weight, self.of([expression])[0].ravel())
        return total

    def quality_of(self, blend: np.ndarray) -> Quality:
        return self._quality(bar_products(blend, blend), [bar_products(blend, y) for y in self._targets.values()])

    def _quality(self, squares: np.ndarray, with_targets: Sequence[np.ndarray]) -> Quality:
        ic, delayed = (
            float(_cosines(product, squares, own).sum()) / max(1, int(np.count_nonzero(own)))
            for product, own in zip(with_targets, self._squares, strict=True)
        )
        return Quality(ic, delayed)

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        out = np.empty(self.shape)

        def fill(first: int, last: int) -> None:
            bar_kernels.standardise(values[first:last], self._scored[first:last], out[first:last])

        share_rows(fill, 0, *self.shape, self.engine.threads)
        return out

    def _multiply(self, expressions: Sequence[Expression]) -> list[str]:
        """Work out the products that are not yet known, block by block, so that a newcomer is read only once."""
        keys = [expression.key for expression in expressions]
        arrays = dict(zip(keys, self.of(expressions), strict=True)) | self._targets
        found: dict[Pair, np.ndarray] = {}
        groups = []
        for key in reversed(keys):
            absent = [
                other for other in arrays if _pair(key, other) not in self._products and _pair(key, other) not in found
            ]
            found |= {_pair(key, other): np.empty(self.shape[0]) for other in absent}
            for start in range(0, len(absent), 4):
                four = (absent[start : start + 4] * 4)[:4]
                outs = tuple(found[_pair(key, other)] for other in four)
                groups.append((arrays[key], tuple(arrays[other] for other in four), outs))

        def fill(run: slice) -> None:
            for signal, others, outs in groups:
                bar_kernels.products(signal, others, run.start, run.stop, outs)

        if found:
            share_blocks(fill, *self.shape, self.engine.threads)
        self._products |= {pair: (each, float(each.sum()) / max(1, self.bars)) for pair, each in found.items()}
        return keys

    def _forget(self, keys: set[str]) -> None:
        for key in keys:
            del self._cache[key]
        if keys:
            self._products = {pair: each for pair, each in self._products.items() if keys.isdisjoint(pair)}


def bar_products(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    out = np.empty(len(x))
    bar_kernels.products(x, (y,) * 4, 0, len(x), (out,) * 4)
    return out


def similarity(x: np.ndarray, y: np.ndarray) -> float | None:
    """The mean per-bar correlation of two blends, over the bars on which both say something, if there are any."""
    xx, yy = bar_products(x, x), bar_products(y, y)
    both = np.count_nonzero(xx * yy)
    return float(_cosines(bar_products(x, y), xx, yy).sum() / both) if both else None


def _cosines(xy: np.ndarray, xx: np.ndarray, yy: np.ndarray) -> np.ndarray:
    """Correlations of centred rows, and 0 where either is all zeros."""
    return np.clip(np.divide(xy, np.sqrt(xx * yy), out=np.zeros(len(xy)), where=xx * yy > 0), -1, 1)


def _pair(key: str, other: str) -> Pair:
    return (key, other) if key <= other else (other, key)
