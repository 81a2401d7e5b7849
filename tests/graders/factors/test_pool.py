import json
from dataclasses import astuple

import numpy as np
import pytest

from finbench.graders.factors import threads
from finbench.graders.factors.parser import parse
from finbench.graders.factors.pool import submit
from finbench.graders.factors.rule import Pool, PoolRule, Quality, Verdict
from finbench.graders.factors.signals import Signals
from finbench.graders.factors.styles import style_factors, without_styles
from tests.support.slow_factors import SlowPool, panel

CANDIDATES = [
    *("Std(volume, 5)", "-Delta(Log(close), 1)", "Delta(Log(close), 1) * -3 + 1", "close / close", "Mean(volume, 4)"),
    *("CSRank(volume)", "Log(volume)", "Ref(volume, 3)", "Corr(close, volume, 30)", "Rank(close, 5)", "volume"),
    *("Ref(volume, 7)", "Delta(close, 2)", "Std(volume, 5)"),
]


@pytest.fixture(scope="module")
def bars():
    """Returns reverse, and follow volume."""
    rng = np.random.default_rng(0)
    noise, volume = rng.normal(0, 0.01, (400, 16)), rng.lognormal(0, 1, (400, 16))
    returns = noise - 0.2 * np.roll(noise, 1, axis=0) + 0.001 * np.roll(np.log(volume), 1, axis=0)
    close = np.exp(returns.cumsum(axis=0))
    close[100:110, 3] = volume[50:200, 5] = np.nan
    return panel(rng.random(close.shape) < 0.9, close=close, volume=volume, returns=np.expm1(returns))


def submit_all(signals, texts, capacity=4, pool=None):
    found = []
    for text in texts:
        found.append(submit(signals, found[-1].pool if found else pool or Pool(), parse(text), PoolRule(capacity)))
    return found


def test_every_submission_matches_pandas_and_scikit_learn(bars):
    slow, found = SlowPool(bars, capacity=4), submit_all(Signals(bars), CANDIDATES)
    for text, ours in zip(CANDIDATES, found, strict=True):
        before = slow.ics
        assert ours.verdict == slow.submit(parse(text))
        assert list(ours.pool.members) == slow.members
        np.testing.assert_allclose(ours.pool.weights, slow.weights, atol=1e-9)
        assert (ours.gain, ours.gain_delayed) == pytest.approx(tuple(np.subtract(slow.ics, before)), abs=1e-9)
        if ours.alone:
            assert (ours.alone.ic, ours.alone.ic_delayed) == pytest.approx(slow.alone, abs=1e-12)
    assert {each.verdict for each in found} == set(Verdict) - {Verdict.UNTRIED} and any(each.evicted for each in found)
    assert found[-1].pool.quality.ic > 0.15 > 0.05 > abs(found[-1].pool.quality.ic_delayed)


def test_quality_is_the_mean_pearson_correlation_of_the_weighted_pool(bars):
    signals = Signals(bars)
    pool = submit_all(signals, CANDIDATES)[-1].pool
    blend, returns = signals.blend(pool.expressions, pool.weights), bars.forward_returns()
    known = ~np.isnan(returns)
    ics = [np.corrcoef(blend[t, known[t]], returns[t, known[t]])[0, 1] for t in range(399) if blend[t].any()]
    assert pool.quality.ic == pytest.approx(sum(ics) / 399, abs=1e-12)
    assert astuple(signals.quality_of(blend)) == pytest.approx(astuple(pool.quality), abs=1e-14)


def test_a_past_state_is_restored_exactly_without_a_cache_and_on_other_threads(bars, monkeypatch):
    monkeypatch.setattr(threads, "_CELLS_IN_CACHE", 500)
    found = submit_all(Signals(bars, threads=1), CANDIDATES)
    past = found[6].pool
    members, weights, ics = json.loads(
        json.dumps([past.members, past.weights, [past.quality.ic, past.quality.ic_delayed]])
    )
    monkeypatch.setattr(threads, "_CELLS_A_THREAD", 500)
    restored = Pool(tuple(members), tuple(weights), Quality(*ics))
    assert submit_all(Signals(bars, threads=3, cache_bytes=0), CANDIDATES[7:], pool=restored) == found[7:]


def test_a_negated_member_is_admitted_with_no_weight_and_leaves_first(bars):
    texts = [
        "Log(volume)",
        "Delta(Log(close), 1)",
        "-Log(volume)",
        "Rank(close, 5)",
        "volume ** 0.3",
        "-Rank(close, 5)",
    ]
    found = submit_all(Signals(bars), texts)
    plain = submit_all(Signals(bars), [text for text in texts if not text.startswith("-")])
    assert (found[2].verdict, found[2].gain, found[2].pool.weights[2]) == (Verdict.ADMITTED, 0, 0)
    assert found[3].pool.weights[2] == 0 and found[3].pool.quality == plain[2].pool.quality
    assert found[-1].verdict is Verdict.WEAKEST
    evicting = submit_all(Signals(bars), [*texts[:3], "Std(volume, 5)"], capacity=3)[-1]
    assert evicting.evicted == "Mul(-1, Log(volume))"


def test_the_nearest_member_may_be_an_opposite(bars):
    found = submit_all(Signals(bars), ["Log(volume)", "Delta(Log(close), 1)", "-CSRank(volume)"])[-1]
    assert (found.nearest, found.correlation < -0.9) == ("Log(volume)", True)


def test_a_copy_with_a_long_warm_up_is_still_a_copy(bars):
    assert submit_all(Signals(bars), ["Mean(volume, 150)", "2 * Mean(volume, 150)"])[1].verdict is Verdict.CORRELATED


def test_rounding_noise_is_no_signal(bars):
    assert submit_all(Signals(bars), ["Corr(close, close * 3, 5)"])[0].verdict is Verdict.UNDEFINED


def test_removing_styles_is_least_squares_on_each_bar(bars):
    signals = Signals(bars, first=30)
    styles, (own, reversal) = (
        signals.of(style_factors(20)),
        signals.of([parse("Log(volume)"), parse("CSRank(-returns)")]),
    )
    left = without_styles(own + reversal, styles)
    for t in (0, 75, 300):
        x = np.column_stack([style[t] for style in styles])
        np.testing.assert_allclose(left[t], own[t] - x @ np.linalg.lstsq(x, own[t])[0], atol=1e-8)
    assert signals.quality_of(reversal).ic > 0.1 and signals.quality_of(without_styles(reversal, styles)).ic == 0
