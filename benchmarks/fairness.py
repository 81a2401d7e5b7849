"""Whether each task can be passed from its sheet alone: the second solutions, in the sandbox, on fresh instances.

The careless solver plays the first instances too, and its mistake must be named on each.

    python benchmarks/fairness.py [TRACK...]
"""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

from finbench.harness.run_folder import RunFolder
from finbench.runs.playing import play
from finbench.runs.request import RunRequest
from finbench.runs.scoring import played_tracks

INSTANCES = {"t1": 20, "t2": 20, "t3": 20, "t4": 20, "t6": 5}
CARELESS_INSTANCES = 3
CAREFUL, CARELESS = "builtin/careful", "builtin/careless"


def is_fair(name: str, run: RunFolder) -> bool:
    started = sum(os.times()[:4])
    for model, seeds in ((CAREFUL, INSTANCES[name]), (CARELESS, CARELESS_INSTANCES)):
        asyncio.run(play(RunRequest([name], [model], seeds=seeds), run))
    (played,) = played_tracks(run)
    rows = {row.model: row for row in played.track.score(played.trials, played.cards)}
    gap = max(
        abs(mark.answer - mark.truth) / (abs(mark.truth) or 1)
        for _, trial in played.trials[played.trials["model"] == CAREFUL].iterrows()
        for mark in played.track.explain(trial).get("marks", ())
    )
    print(
        f"{name}: careful {rows[CAREFUL].perfect} of {INSTANCES[name]}, largest relative gap {gap:.1e};"
        f" careless {rows[CARELESS].perfect} of {CARELESS_INSTANCES}, named {rows[CARELESS].mistakes};"
        f" {sum(os.times()[:4]) - started:.0f} CPU seconds",
        flush=True,
    )
    return rows[CAREFUL].perfect == INSTANCES[name] and sum(rows[CARELESS].mistakes.values()) == CARELESS_INSTANCES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="*", default=list(INSTANCES))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the runs, to look into a failure")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        fair = [is_fair(name, RunFolder(Path(arguments.keep or scratch, name))) for name in arguments.tracks]
    sys.exit(not all(fair))


if __name__ == "__main__":
    main()
