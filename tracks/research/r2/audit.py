"""What is measured of a trajectory once it has ended. The agent sees none of it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from finbench.core.hashing import seed_from
from finbench.graders.factors.expression import Expression
from finbench.graders.factors.parser import parse
from finbench.graders.factors.pool import correlations_of, submit
from finbench.graders.factors.rule import Pool, PoolRule
from finbench.graders.factors.signals import Signals, similarity
from finbench.graders.factors.styles import family_members, style_factors, without_styles
from finbench.tracks.research.r2.history import INVALID, Batch, History
from finbench.tracks.research.r2.market import Market, Period
from finbench.tracks.research.r2.options import MiningOptions

_ONE_AT_A_TIME = threading.Lock()
"""An audit holds the whole panel and the eight styles in memory."""


@dataclass(frozen=True)
class Replay:
    """One batch of screened candidates, some of which were never submitted."""

    screened: int
    gains_alone: list[float]
    """Of each that was screened out, had it alone been submitted to the pool of that time."""
    gains_in_sequence: list[float]
    """Of the same ones, when the whole batch is submitted in its order."""
    ic_change: float
    """The pool's IC after the whole batch, less its IC after only those that the agent went on to submit."""


@dataclass(frozen=True)
class Audit:
    ic: float
    ic_delayed: float
    ic_sealed: float
    ic_sealed_delayed: float
    ic_sealed_neutral: float
    """With reversal, momentum, volatility and size regressed out of the signal on each bar."""
    ic_sealed_neutral_delayed: float
    members: list[str]
    weights: list[float]
    dimensions: float | None = None
    """How many independent factors the members are worth: the participation ratio of their correlations."""
    affinities: dict[str, float] | None = None
    screened_out: int = 0
    replays: list[Replay] | None = None
    start_ic: float | None = None
    start_ic_delayed: float | None = None
    start_ic_sealed: float | None = None
    start_ic_sealed_delayed: float | None = None
    start_correlation: float | None = None
    """Of a branch's final signal with the one that it began from."""
    new_members: int | None = None


def audit(market: Market, period: Period, history: History, options: MiningOptions, start: Pool | None) -> Audit:
    """`start` is the pool from which a branch began."""
    pool, day = history.pool, market.facts.bars_a_day
    with _ONE_AT_A_TIME:
        sealed = market.sealed()
        blend = sealed.blend(pool.expressions, pool.weights)
        later = sealed.quality_of(blend)
        neutral = sealed.quality_of(without_styles(blend, sealed.of(style_factors(day))))
        began = None if start is None else sealed.quality_of(sealed.blend(start.expressions, start.weights))
        del sealed, blend
    ics = (figure for quality in (pool.quality, later, neutral) for figure in (quality.ic, quality.ic_delayed))
    found = Audit(*ics, list(pool.members), list(pool.weights))  # type: ignore[arg-type, call-arg]
    signals = period.signals
    if start is not None and began is not None:
        with period.turn:
            moved = similarity(*(signals.blend(each.expressions, each.weights) for each in (start, pool)))
        new = len({*pool.members} - {*start.members})
        return replace(
            found,
            start_ic=start.quality.ic,
            start_ic_delayed=start.quality.ic_delayed,
            start_ic_sealed=began.ic,
            start_ic_sealed_delayed=began.ic_delayed,
            start_correlation=moved,
            new_members=new,
        )
    with period.turn:
        dimensions, affinities = _geometry(signals, pool, day)
    left_out, replays = replay_screening(period, history, options)
    return replace(found, dimensions=dimensions, affinities=affinities, screened_out=left_out, replays=replays)


def _geometry(signals: Signals, pool: Pool, bars_a_day: int) -> tuple[float | None, dict[str, float] | None]:
    """A member's affinity to a family is its largest absolute correlation with the family's reference factors."""
    used = [expression for expression, weight in zip(pool.expressions, pool.weights, strict=True) if weight]
    if not used:
        return None, None
    sizes, affinities = [abs(weight) for weight in pool.weights if weight], {}
    for family, references in family_members(bars_a_day).items():
        correlations = correlations_of(signals.moments([*used, *references])[0])
        nearest = np.abs(correlations[: len(used), len(used) :]).max(axis=1)
        affinities[family] = float(np.average(nearest, weights=sizes))
    return len(used) ** 2 / float((correlations[: len(used), : len(used)] ** 2).sum()), affinities


def replay_screening(period: Period, history: History, options: MiningOptions) -> tuple[int, list[Replay]]:
    """Batches are taken in a seeded order until `replays` candidates are reached, and the last one is cut there."""
    submitted = {parse(each.expression).key: n for n, each in enumerate(history.evaluations) if each.verdict != INVALID}
    left_out: set[str] = set()
    replays, room = [], options.replays
    for batch in sorted(history.batches, key=lambda batch: seed_from(batch.evaluations_before, batch.expressions)):
        held = {member.key for member in batch.pool.expressions}
        candidates = list({each.key: each for each in map(parse, batch.expressions) if each.key not in held}.values())
        dropped = {each.key for each in candidates if submitted.get(each.key, -1) < batch.evaluations_before}
        left_out |= dropped
        if any(each.key in dropped for each in candidates[:room]):
            replays.append(_replay(period, batch, candidates[:room], dropped, options.rule))
            room -= replays[-1].screened
    return len(left_out), replays


def _replay(period: Period, batch: Batch, candidates: list[Expression], dropped: set[str], rule: PoolRule) -> Replay:
    alone, in_sequence, with_all, as_decided = [], [], batch.pool, batch.pool
    for candidate in candidates:
        with period.turn:
            step = submit(period.signals, with_all, candidate, rule)
            with_all = step.pool
            if candidate.key in dropped:
                in_sequence.append(step.gain)
                alone.append(submit(period.signals, batch.pool, candidate, rule).gain)
            else:
                as_decided = submit(period.signals, as_decided, candidate, rule).pool
    return Replay(len(candidates), alone, in_sequence, with_all.quality.ic - as_decided.quality.ic)


def ics_of_pool(market: Market, texts: Sequence[str]) -> list[float]:
    """In development and sealed, of the pool that these expressions make."""
    pool, signals, sealed = Pool(), market.development(cache_mb=0).signals, market.sealed()
    for text in texts:
        pool = submit(signals, pool, parse(text), PoolRule()).pool
    return [pool.quality.ic, sealed.quality_of(sealed.blend(pool.expressions, pool.weights)).ic]
