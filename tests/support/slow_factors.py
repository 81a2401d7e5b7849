"""The factor engine and the pool as one would write them in pandas."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Lasso

from finbench.graders.factors.panel import Panel


def panel(universe=None, origin=0, **fields):
    fields = {name: np.ascontiguousarray(values, float) for name, values in fields.items()}
    rows, assets = fields["close"].shape
    times = np.datetime64("2025-01-01", "us") + np.arange(rows) * np.timedelta64(10, "m")
    return Panel(times, tuple(f"A{number}" for number in range(assets)), fields, universe, origin)


def varies(x, n):
    return x.rolling(n).max() > x.rolling(n).min()


def both(x, y):
    return x.notna() & y.notna()


TWINS = {
    "Abs": abs,
    "Sign": np.sign,
    "Log": lambda x: np.log(x.where(x > 0)),
    "CSRank": lambda x: x.rank(axis=1, pct=True),
    "Add": lambda x, y: x + y,
    "Sub": lambda x, y: x - y,
    "Mul": lambda x, y: x * y,
    "Div": lambda x, y: x / y,
    "Pow": lambda x, y: (x**y).where(both(x, y)),
    "Greater": lambda x, y: (x > y).astype(float).where(both(x, y)),
    "Less": lambda x, y: (x < y).astype(float).where(both(x, y)),
    "Ref": lambda x, n: x.shift(n),
    "Delta": lambda x, n: x.diff(n),
    "Mean": lambda x, n: x.rolling(n).mean(),
    "Sum": lambda x, n: x.rolling(n).sum(),
    "Std": lambda x, n: x.rolling(n).std() * varies(x, n),
    "Var": lambda x, n: x.rolling(n).var() * varies(x, n),
    "Skew": lambda x, n: x.rolling(n).apply(pd.Series.skew).where(varies(x, n)),
    "Kurt": lambda x, n: x.rolling(n).apply(pd.Series.kurt).where(varies(x, n)),
    "Max": lambda x, n: x.rolling(n).max(),
    "Min": lambda x, n: x.rolling(n).min(),
    "Med": lambda x, n: x.rolling(n).median(),
    "Mad": lambda x, n: x.rolling(n).apply(lambda v: np.median(abs(v - np.median(v))), raw=True),
    "Rank": lambda x, n: x.rolling(n).rank(pct=True),
    "WMA": lambda x, n: x.rolling(n).apply(lambda v: np.average(v, weights=range(1, n + 1)), raw=True),
    "EMA": lambda x, n: x.ewm(span=n, min_periods=n).mean().where(x.notna()),
    "Cov": lambda x, y, n: x.rolling(n).cov(y),
    "Corr": lambda x, y, n: x.rolling(n).corr(y).where(varies(x, n) & varies(y, n)),
}


def values(expression, panel):
    if not expression.inputs:
        return pd.DataFrame(panel.fields.get(expression.name, np.full(panel.shape, expression.value)))
    arguments = [values(part, panel) for part in expression.inputs]
    if expression.name == "CSRank" and panel.universe is not None:
        arguments = [arguments[0].where(panel.universe)]
    found = TWINS[expression.name](*arguments, *([] if expression.window is None else [expression.window]))
    return found.replace([np.inf, -np.inf], np.nan)


class SlowPool:
    """It keeps its members' signals and their mutual products, as any careful user would, and sums whole frames."""

    def __init__(self, panel, capacity=30):
        self.panel, self.capacity = panel, capacity
        close = pd.DataFrame(panel.fields["close"])
        returns = close.shift(-1) / close - 1
        self.scored = returns.notna() & (True if panel.universe is None else panel.universe)
        self.counts = self.scored.sum(axis=1)
        self.target, self.delayed = self.z(returns), self.z(returns.shift(-1))
        self.members, self.signals, self.weights, self.mutual, self.own = [], [], np.zeros(0), np.zeros((0, 0)), []
        self.ics = (0.0, 0.0)

    def z(self, x):
        x = x.where(self.scored)
        return x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1, ddof=0), axis=0).fillna(0)

    def product(self, x, y):
        return ((x * y).sum(axis=1) / self.counts).mean()

    def quality(self, blend):
        """Both sides have a mean of zero on each bar, so this is Pearson's correlation."""
        size, found = (blend * blend).sum(axis=1), []
        for target in (self.target, self.delayed):
            other = (target * target).sum(axis=1)
            found.append(((blend * target).sum(axis=1) / np.sqrt(size * other)).fillna(0)[other > 0].mean())
        return tuple(found)

    def submit(self, expression):
        signal = self.z(values(expression, self.panel))
        signals = [*self.signals, signal]
        mutual = np.pad(self.mutual, (0, 1))
        mutual[-1] = mutual[:, -1] = [self.product(signal, other) for other in signals]
        if not mutual[-1, -1]:
            return "undefined"
        self.alone = self.quality(signal)
        if (mutual[-1, :-1] / np.sqrt(np.diag(mutual)[:-1] * mutual[-1, -1]) > 0.99).any():
            return "correlated"
        own = [*self.own, self.product(signal, self.target)]
        root = np.linalg.cholesky(mutual).T
        lasso = Lasso(0.005 / 2 / len(own), fit_intercept=False, tol=1e-14, max_iter=100_000)
        weights = lasso.fit(root, np.linalg.solve(root.T, own)).coef_
        kept = list(range(len(own)))
        if len(kept) > self.capacity:
            kept.remove(len(kept) - 1 - np.abs(weights[::-1]).argmin())
            if kept[-1] < len(self.members):
                return "weakest"
        members = [*self.members, expression.text]
        self.members, self.signals, self.own = ([each[i] for i in kept] for each in (members, signals, own))
        self.weights, self.mutual = weights[kept], mutual[np.ix_(kept, kept)]
        terms = (weight * each for weight, each in zip(self.weights, self.signals, strict=True) if weight)
        self.ics = self.quality(sum(terms, 0 * signal))
        return "admitted"
