"""A pool of weighted factors and the rule for joining it, after AlphaGen (Yu and others, 2023).

A pool is a value, and a submission is a function of it. So any past state is restored exactly by keeping it.
"""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from finbench.graders.compiled import kernel
from finbench.graders.factors.expression import Expression
from finbench.graders.factors.parser import parse
from finbench.graders.factors.signals import Quality, Signals

_MIRROR = -1 + 1e-9
_SWEEPS = 50_000


@dataclass(frozen=True, slots=True)
class PoolRule:
    capacity: int = 30
    most_correlation: float = 0.99
    """Signed, so a member's negation passes."""
    penalty: float = 0.005


@dataclass(frozen=True, slots=True)
class Pool:
    members: tuple[str, ...] = ()
    """Oldest first."""
    weights: tuple[float, ...] = ()
    quality: Quality = field(default_factory=Quality)

    @property
    def expressions(self) -> list[Expression]:
        return [parse(member) for member in self.members]


class Verdict(StrEnum):
    ADMITTED = "admitted"
    UNDEFINED = "undefined"
    """Missing or the same for all assets, on every bar."""
    CORRELATED = "correlated"
    WEAKEST = "weakest"
    """The pool was full, and the newcomer had the smallest weight."""


@dataclass(frozen=True, slots=True)
class Submission:
    verdict: Verdict
    pool: Pool
    """Afterwards."""
    gain: float = 0.0
    gain_delayed: float = 0.0
    alone: Quality | None = None
    """The candidate's own ICs."""
    nearest: str | None = None
    correlation: float | None = None
    """With the `nearest` member: the highest, with its sign."""
    evicted: str | None = None


def submit(signals: Signals, pool: Pool, candidate: Expression, rule: PoolRule) -> Submission:
    """Refit, and past capacity drop the smallest weight, with no second fit. So a gain may be negative."""
    expressions = [*pool.expressions, candidate]
    mutual, ics = signals.moments(expressions)
    if not mutual[-1, -1]:
        return Submission(Verdict.UNDEFINED, pool)
    alone, correlations = signals.quality([candidate], [1.0]), correlations_of(mutual)
    nearest = correlation = None
    if pool.members:
        nearest, correlation = pool.members[int(correlations[-1, :-1].argmax())], float(correlations[-1, :-1].max())
        if correlation > rule.most_correlation:
            return Submission(Verdict.CORRELATED, pool, 0.0, 0.0, alone, nearest, correlation)
    # A member's negation adds nothing, and left free it would split one weight in two.
    free = np.tril(correlations).min(axis=1) >= _MIRROR
    weights, evicted = lasso(mutual, ics, rule.penalty, free).tolist(), None
    if len(expressions) > rule.capacity:
        # The lasso leaves many weights at exactly zero. Of equals, the newest goes.
        weakest = min(reversed(range(len(weights))), key=lambda number: abs(weights[number]))
        if weakest == len(pool.members):
            return Submission(Verdict.WEAKEST, pool, 0.0, 0.0, alone, nearest, correlation)
        evicted = expressions.pop(weakest).text
        del weights[weakest]
    after = Pool(tuple(each.text for each in expressions), tuple(weights), signals.quality(expressions, weights))
    gain, delayed = after.quality.ic - pool.quality.ic, after.quality.ic_delayed - pool.quality.ic_delayed
    return Submission(Verdict.ADMITTED, after, gain, delayed, alone, nearest, correlation, evicted)


def correlations_of(mutual: np.ndarray) -> np.ndarray:
    """Mean products as correlations, so that a copy has 1 even if it is missing on many bars."""
    sizes = np.sqrt(np.where(np.diag(mutual) > 0, np.diag(mutual), np.inf))
    return np.clip(mutual / np.outer(sizes, sizes), -1, 1)


@kernel
def lasso(mutual: np.ndarray, ics: np.ndarray, penalty: float, free: np.ndarray) -> np.ndarray:
    """The `free` weights that minimise w'Cw - 2w'b + penalty * |w|, by coordinate descent from zero.

    Friedman, Hastie and Tibshirani (2010), "Regularization paths for generalized linear models via coordinate descent".
    """
    weights, unexplained = np.zeros(len(ics)), ics.copy()
    for _ in range(_SWEEPS):
        largest = 0.0
        for i in range(len(ics)):
            pull = unexplained[i] + mutual[i, i] * weights[i]
            weight = 0.0
            if free[i] and abs(pull) > penalty / 2:
                weight = (pull - np.sign(pull) * penalty / 2) / mutual[i, i]
            step, weights[i] = weight - weights[i], weight
            if step != 0.0:
                largest = max(largest, abs(step))
                for j in range(len(ics)):
                    unexplained[j] -= step * mutual[i, j]
        if largest < 1e-13:
            break
    return weights
