"""A submission to a full pool of 30, beside its pandas twin, which must give the same result.

uv run python benchmarks/factor_pool.py
"""

import multiprocessing
import resource
import statistics
import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from finbench.graders.factors.parser import parse
from finbench.graders.factors.pool import submit
from finbench.graders.factors.rule import Pool, PoolRule
from finbench.graders.factors.signals import Signals
from tests.support import slow_factors

BARS, ASSETS, CAPACITY, TARGET, MOST_MB = 52_560, 100, 30, 10, 3_000
MEMBERS = [f"Ref(Log(volume), {lag})" for lag in range(CAPACITY)]
CANDIDATES = [
    "-Delta(Log(close), 1)",
    "Corr(close, volume, 20) - Rank(close, 10)",
    "Mean(returns, 3) / Std(returns, 20)",
]


def market():
    """Every member earns a weight, so that none can be skipped. It has all the fields that a real panel has."""
    rng = np.random.default_rng(0)
    activity, returns = rng.normal(0, 1, (BARS, ASSETS)), rng.normal(0, 0.003, (BARS, ASSETS))
    returns[1:] -= 0.1 * returns[:-1]
    for lag in range(1, CAPACITY + 1):
        returns[lag:] += 1e-6 * (20 + lag) * activity[:-lag]
    close = np.exp(returns.cumsum(axis=0))
    others = ("open", "high", "low", "vwap", "quote_volume", "count", "taker_buy_volume", "taker_buy_quote_volume")
    return slow_factors.panel(
        close=close, volume=np.exp(activity), returns=returns, **{n: close.copy() for n in others}
    )


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def ours():
    signals, pool, found = Signals(market(), threads=1), Pool(), []
    for text in MEMBERS:
        pool = submit(signals, pool, parse(text), PoolRule()).pool
    assert all(pool.weights)
    warm = Signals(signals.engine.panel.rows(0, 100))  # Compiling is not timed.
    for text in CANDIDATES:
        warm.of([parse(text)])
        start = time.process_time()
        step = submit(signals, pool, parse(text), PoolRule())
        pool = step.pool
        found.append((time.process_time() - start, step.verdict, pool.quality.ic))
    return found, peak_mb()


def twin():
    """Its members are put in place directly, since submitting them would take minutes."""
    slow, found = slow_factors.SlowPool(market()), []
    slow.members = [parse(text).text for text in MEMBERS]
    slow.signals = [slow.z(slow_factors.values(parse(text), slow.panel)) for text in MEMBERS]
    flat = [np.asarray(signal).ravel("F") for signal in (*slow.signals, slow.target)]
    products = pd.DataFrame([[x @ y for y in flat] for x in flat[:-1]]).to_numpy() / slow.counts.sum()
    slow.mutual, slow.own = products[:, :-1], list(products[:, -1])
    del flat
    for text in CANDIDATES:
        start = time.process_time()
        verdict = slow.submit(parse(text))
        found.append((time.process_time() - start, verdict, slow.ics[0]))
    return found, peak_mb()


def alone(work):
    with threadpool_limits(1):
        return work()


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as fresh:
        (fast, fast_mb), (slow, slow_mb) = (fresh.apply(alone, (work,)) for work in (ours, twin))
    ratios = []
    for text, (seconds, verdict, ic), (their_seconds, their_verdict, their_ic) in zip(
        CANDIDATES, fast, slow, strict=True
    ):
        assert verdict == their_verdict and abs(ic - their_ic) < 1e-8, (text, verdict, their_verdict, ic, their_ic)
        ratios.append(their_seconds / seconds)
        print(f"{text}, {verdict}: {seconds:.3f} s against {their_seconds:.2f} s, {ratios[-1]:.1f}×")
    print(
        f"Median {statistics.median(ratios):.1f}× (target {TARGET}×). Peak {fast_mb:,.0f} MB against {slow_mb:,.0f} MB"
    )
    raise SystemExit(min(ratios) < TARGET or fast_mb > MOST_MB)
