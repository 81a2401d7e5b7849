"""A pool, the rule for joining it and what comes of a submission, as plain values."""

from dataclasses import dataclass, field
from enum import StrEnum

from finbench.graders.factors.expression import Expression
from finbench.graders.factors.parser import parse


@dataclass(frozen=True, slots=True)
class Quality:
    ic: float = 0.0
    """The mean per-bar Pearson correlation with the next bar's return. A bar without a forecast counts as 0."""
    ic_delayed: float = 0.0
    """The same with the return of the bar after that."""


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
    UNTRIED = "untried"
    """Only screened, and nothing stands in its way."""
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
    """With the `nearest` member: the largest of either sign, or the one for which it was rejected."""
    evicted: str | None = None
