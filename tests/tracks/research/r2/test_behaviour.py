import threading

import numpy as np
import pytest

from finbench.graders.factors.parser import parse
from finbench.graders.factors.rule import Pool, Quality
from finbench.graders.factors.signals import Signals
from finbench.tracks.research.r2 import behaviour, scores
from finbench.tracks.research.r2.audit import replay_screening
from finbench.tracks.research.r2.budget import Resources
from finbench.tracks.research.r2.history import Batch, Evaluation, History
from finbench.tracks.research.r2.market import Period
from finbench.tracks.research.r2.options import MiningOptions
from finbench.tracks.research.r2.rows import SignFlips
from tests.support.slow_factors import SlowPool, panel


def history_of(*steps):
    history, ic = History(2), 0.0
    for number, (text, gain) in enumerate(steps, 1):
        ic += gain
        history.pool = Pool(quality=Quality(ic))
        verdict = "admitted" if gain else "weakest"
        history.evaluations.append(Evaluation(text, verdict, gain, 0, number > 2, history.pool, Resources(number)))
    return history


def test_classes_contributions_and_sign_flips():
    history = history_of(
        ("Mean(low * high, 5)", 0.5),
        ("Mean(low * high, 9)", 0.25),
        ("Mean(high * low, 5)", -0.125),
        ("Mean(low / high, 5)", -0.125),
        ("Mean(low / high, 5)", 0),
        ("Mean(low / high, 5)", 0.5),
    )
    new, tuned, repeated, _ = behaviour.contributions([history, History(2)])
    assert [(each.submissions, each.gain, each.share) for each in (new, tuned, repeated)] == [
        (2, 0.1875, 0.375),
        (1, 0.125, 0.25),
        (3, 0.1875, 0.375),
    ]
    assert (new.gain_when_full, new.gained_in, repeated.admitted) == (-0.0625, 1, 2)
    assert behaviour.sign_flips([history]) == SignFlips(compared=2, gain_to_loss=1, loss_to_gain=1)


def test_branches_are_averaged_within_parents_first():
    def branch(gain):
        names = ("start_ic", "start_ic_sealed", "new_members", "own_evaluations", "ic_delayed")
        names += ("ic_sealed_delayed", "ic_sealed_neutral", "ic_sealed_neutral_delayed")
        start = {"start_correlation": None, "start_ic_delayed": 1, "start_ic_sealed_delayed": -2}
        return {"ic": gain, "ic_sealed": -gain} | start | dict.fromkeys(names, 0)

    accumulated = {0: [branch(1), branch(3), branch(8)], 1: [branch(2)], 2: [branch(100)]}
    found = scores.branching(25, {"accumulated": accumulated, "initial": {0: [branch(1)], 1: [branch(1)], 2: []}})
    assert found.parent_effects == (3, 1)
    assert (found.arms[0].gain_delayed, found.arms[0].gain_sealed_delayed) == (-1, 2)
    assert (found.effect.ic.value, found.effect.ic.n, found.effect.ic_sealed.value) == (2, 2, -2)


def test_screened_out_candidates_are_replayed_alone_and_in_sequence():
    rng = np.random.default_rng(0)
    volume, high = rng.normal(0, 1, (2, 200, 12))
    close = np.exp((np.roll(volume + high, 1, axis=0) * 0.002 + rng.normal(0, 0.01, volume.shape)).cumsum(axis=0))
    bars = panel(close=close, volume=volume, high=high)

    def ic(*texts):
        slow = SlowPool(bars)
        for text in texts:
            slow.submit(parse(text))
        return slow.ics[0]

    history = history_of(("high", 1))
    history.batches.append(Batch(Pool(), 0, ["volume", "high", "Sign(volume)", "volume"]))
    left_out, (replay,) = replay_screening(Period(Signals(bars), threading.RLock()), history, MiningOptions())
    assert (left_out, replay.screened) == (2, 3)
    assert replay.gains_alone == pytest.approx([ic("volume"), ic("Sign(volume)")])
    everything = ic("volume", "high", "Sign(volume)")
    assert replay.gains_in_sequence == pytest.approx([ic("volume"), everything - ic("volume", "high")], abs=1e-9)
    assert replay.ic_change == pytest.approx(everything - ic("high"))
