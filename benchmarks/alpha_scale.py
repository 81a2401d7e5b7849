"""r1 at the published study's size: 4.2 million public rows, 2.1 million hidden, and 20 features.

    uv run python -m benchmarks.alpha_scale run FOLDER [--cuts 4]          the baseline's whole rollout, with its memory
    uv run python -m benchmarks.alpha_scale fit FOLDER [--ablations 20]    against scikit-learn's refits
    uv run python -m benchmarks.alpha_scale backtest FOLDER                against pandas

The last two simulate a market in FOLDER, unless one is there. Set OMP_NUM_THREADS=1 to compare on one thread.
"""

import argparse
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from finbench.graders.alpha.backtest import backtest
from finbench.graders.alpha.elastic_net import Penalty, validate
from finbench.graders.alpha.folds import chronological, fold_moments
from finbench.tracks.research.r1.disguise import write_market
from finbench.tracks.research.r1.market import PUBLIC, Market
from finbench.tracks.research.r1.options import AlphaOptions
from finbench.tracks.research.r1.scripted import twenty
from finbench.tracks.research.r1.simulate import simulate
from tests.support import slow_alpha

DAYS = 1097
PENALTY = Penalty(0.002, 0.5)


def timed(work, repeats=1):
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        seconds.append(time.process_time() - started)
    return result, min(seconds)


def full_market(folder):
    market = Market(folder / "tracks/r1")
    if not market.folder.exists():
        rng = np.random.default_rng(0)
        write_market(market.folder, simulate(rng, DAYS, 5), AlphaOptions(), rng)
    return market


def run(given):
    command = [sys.executable, "-m", "finbench", "run", "r1", "--model", "builtin/linear-20", "--out", given.folder]
    process = subprocess.Popen(
        [*command, "--set", f"days={DAYS}", "--set", "data_seed=0", "--set", f"cuts={given.cuts}"]
    )
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in (parent, *parent.children(recursive=True))))
        time.sleep(0.05)
    market, times = Market(given.folder / "tracks/r1"), os.times()
    print(f"{len(market.public):,} public rows and {len(market.holdout):,} hidden")
    print(f"{times.children_user + times.children_system:.0f} CPU s; peak {peak / 1e9:.2f} GB, sandboxes included")


def fit(given):
    market = full_market(given.folder)
    sample, bars = market.public, market.inputs(PUBLIC)
    makers = [make for name, make in vars(twenty).items() if callable(make) and not name.startswith("_")]
    features = [
        np.nan_to_num(np.concatenate([make(bars.iloc[rows]) for rows in sample.symbols])).astype(np.float32)
        for make in makers
    ]
    del bars
    spans, drops = chronological(sample.span), [(), *((number,) for number in range(len(features)))]

    def ours():
        folds = fold_moments(sample, features, spans)
        return [validate(folds, PENALTY, without).ic for without in drops]

    ics, seconds = timed(ours, 3)
    print(f"finbench: the fit and {len(features)} ablations on {len(sample):,} rows in {seconds:.2f} CPU s", flush=True)
    for name, solver in (("scikit-learn", {}), ("scikit-learn, precompute=True", {"precompute": True})):
        total = worst = 0
        for without, ic in zip(drops[: given.ablations + 1], ics, strict=False):
            matrix = np.column_stack([f for at, f in enumerate(features) if at not in without]).astype(float)
            found, theirs = timed(lambda m=matrix, s=solver: slow_alpha.refit(sample, m, spans, 0.002, 0.5, **s))
            total, worst = total + theirs, max(worst, abs(found[1] - ic))
            del matrix
        did = f"the fit and {given.ablations} ablations in {total:.1f} CPU s"
        print(f"{name}: {did}, {total / seconds:.0f} times as long; ICs differ by {worst:.0e}", flush=True)


def trade(given):
    sample = full_market(given.folder).public
    predictions = np.random.default_rng(0).standard_normal(len(sample))
    table = slow_alpha.as_table(sample, predictions)
    hours, seconds = timed(lambda: backtest(sample, predictions, 1, 1), 5)
    (returns, _, _), theirs = timed(lambda: slow_alpha.backtest(table, sample.horizon, sample.bars_an_hour, 1, 1), 5)
    print(f"finbench {seconds:.3f} CPU s, pandas {theirs:.3f} CPU s: {theirs / seconds:.1f} times as fast")
    print(f"hourly returns differ by {np.abs(np.expm1(hours.growth) - returns).max():.0e}")


if __name__ == "__main__":
    jobs = {"run": run, "fit": fit, "backtest": trade}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cuts", type=int, default=4)
    parser.add_argument("--ablations", type=int, default=20, help="how many of them scikit-learn does")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
