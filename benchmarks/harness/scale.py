"""One run of 600,000 trials against the instant server: memory, growth, and the time to resume and to score.

    uv run python benchmarks/harness/scale.py [--events 12500] [--folder FOLDER]

Eight models answer 12,500 events in two arms under three seeds, at eight connections each. A run a tenth of the size
shows how the time grows. The resume is the worst case: all is finished but one new event, which it has to find.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from rig import FINBENCH, Cost, instant_server, measure, served, write_market

MODELS, ARMS, SEEDS = 8, 2, 3
MOST_MB, MOST_RESUME_SECONDS, MOST_SCORE_SECONDS, MOST_GROWTH = 1000, 5, 20, 1.15


def report(name: str, cost: Cost) -> Cost:
    print(f"{name:24}{cost.cpu_seconds:8.1f} CPU s{cost.seconds:8.1f} s{cost.peak_mb:6.0f} MB", flush=True)
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=12_500)
    parser.add_argument("--folder", type=Path, help="keep the runs here")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, instant_server() as url:
        folder = given.folder or Path(scratch)
        files = write_market(folder, given.events + 1)
        models = [word for number in range(MODELS) for word in ("--model", f"instant-{number}")]
        run = [*FINBENCH, "run", "b2", *files, *models, "--base-url", url, "--token-price", "1,0.1,4", "--seeds", SEEDS]
        costs = []
        for name, events in (("tenth", given.events // 10), ("whole", given.events)):
            trials, before = events * MODELS * ARMS * SEEDS, served(url)["calls"]
            costs.append(report(f"{trials:,} trials", measure(*run, "--limit", events, "--out", name, folder=folder)))
            if (calls := served(url)["calls"] - before) != trials:
                sys.exit(f"it made {calls:,} calls")
        costs.append(report("score", measure(*FINBENCH, "score", "whole", folder=folder)))
        resume = [*FINBENCH, "run", "--out", "whole", "--limit", given.events + 1]
        costs.append(report("resume, then score", measure(*resume, folder=folder)))
        wait_seconds = served(url)["first_call_at"] - costs[-1].started_at
    tenth, whole, score, _ = costs
    growth = whole.cpu_seconds / (10 * tenth.cpu_seconds)
    print(f"A trial of the whole run takes {growth:.2f} times the CPU of one of the tenth.")
    print(f"The resumed run sent its first call after {wait_seconds:.1f} s.")
    heavy = max(cost.peak_mb for cost in costs) > MOST_MB
    sys.exit(heavy or growth > MOST_GROWTH or wait_seconds > MOST_RESUME_SECONDS or score.seconds > MOST_SCORE_SECONDS)


if __name__ == "__main__":
    main()
