"""CPU time of 2,000 single-call trials at 64 connections: finbench, a bare `openai` loop, and Inspect AI.

    uv run --with inspect-ai python benchmarks/harness/calls.py

Each is a whole process, imports included. finbench also reads its files, records every attempt and prints its scores.
"""

import argparse
import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from rig import FINBENCH, HERE, instant_server, measure, served, write_market

TRIALS, CONNECTIONS = 2000, 64
TARGETS = {"bare": 1.5, "inspect": 1 / 8}
"""The most that finbench may take, as a share of each peer's CPU time."""


def save_prompts(folder: Path) -> None:
    """The peers send what finbench sent."""
    query = """SELECT json_extract(messages.body, '$.content') FROM journal
               JOIN messages ON digest = json_extract(journal.body, '$.messages[0]') WHERE kind = 'attempt'"""
    with closing(sqlite3.connect(folder / "run" / "ledger.sqlite")) as ledger:
        (folder / "prompts.json").write_text(json.dumps([prompt for (prompt,) in ledger.execute(query)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--inspect-python", default=sys.executable, help="an interpreter that has inspect-ai")
    given = parser.parse_args()
    least = dict.fromkeys(["finbench", *given.peers], float("inf"))
    with tempfile.TemporaryDirectory() as scratch, instant_server() as url:
        folder = Path(scratch)
        files = write_market(folder, TRIALS // 2)
        model = ["--model", "instant", "--base-url", url, "--token-price", "1,0.1,4", "--concurrency", CONNECTIONS]
        commands = {
            "finbench": [*FINBENCH, "run", "b2", *files, *model, "--out", "run"],
            "bare": [sys.executable, HERE / "peers.py", "bare", url, CONNECTIONS],
            "inspect": [given.inspect_python, HERE / "peers.py", "inspect", url, CONNECTIONS],
        }
        measure(*commands["finbench"], folder=folder)  # Also fills numba's cache.
        save_prompts(folder)
        for _ in range(given.repeats):
            shutil.rmtree(folder / "run")
            for name in least:
                before = served(url)["calls"]
                cost = measure(*commands[name], folder=folder)
                if (calls := served(url)["calls"] - before) != TRIALS:
                    sys.exit(f"{name} made {calls} calls")
                least[name] = min(least[name], cost.cpu_seconds)
                print(f"{name:9}{cost.cpu_seconds:7.2f} CPU s{cost.seconds:7.2f} s{cost.peak_mb:6.0f} MB", flush=True)
    for name, cpu_seconds in least.items():
        print(f"{name:9}{1000 * cpu_seconds / TRIALS:7.2f} ms of CPU a trial, at best")
    shares = {name: least["finbench"] / least[name] for name in given.peers}
    for name, share in shares.items():
        print(f"finbench takes {share:.3f} of {name}; the target is {TARGETS[name]:.3f}")
    sys.exit(any(share > TARGETS[name] for name, share in shares.items()))


if __name__ == "__main__":
    main()
