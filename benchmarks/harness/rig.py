"""What the harness benchmarks share: simulated files, the instant server, and a meter for whole processes."""

import json
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
FINBENCH = (sys.executable, "-m", "finbench")
# An installed package has its bytecode, so a checkout must be free to write it.
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    seconds: float
    peak_mb: float
    started_at: float


def measure(*command: object, folder: Path) -> Cost:
    """Run a command to its end. Its imports count, as they do for a user."""
    with (folder / "log").open("w+") as log:
        started = time.time()
        process = subprocess.Popen([*map(str, command)], cwd=folder, env=_ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{log.read()[-2000:]}")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.time() - started, peak_mb, started)


@contextmanager
def instant_server() -> Iterator[str]:
    with subprocess.Popen([sys.executable, HERE / "instant_server.py"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def served(url: str) -> dict:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return json.load(direct.open(f"{url}/count"))


def write_market(folder: Path, events: int) -> list[str]:
    """Simulated articles on 50 stocks, and their prices. Returns the flags that name the files."""
    # In a process of its own: a child's peak memory is never reported as less than its parent's.
    subprocess.run([sys.executable, __file__, folder, str(events)], check=True)
    return ["--events", "events.csv", "--prices", "prices.csv"]


def _simulate(folder: Path, events: int) -> None:
    import exchange_calendars
    import numpy as np
    import pandas as pd

    random = np.random.default_rng(0)
    days = exchange_calendars.get_calendar("XNYS", start="2021-01-01", end="2023-12-31").sessions
    tickers = [f"S{letter}{other}" for letter in "ABCDE" for other in "ABCDEFGHIJ"]
    closes = 100 * np.exp(random.normal(0, 0.015, (len(days), 51)).cumsum(axis=0))
    prices = pd.DataFrame(closes, days.rename("date"), pd.Index([*tickers, "SPY"], name="ticker"))
    prices.stack().rename("adj_close").round(4).to_csv(folder / "prices.csv")
    words = ["revenue", "rose", "fell", "margin", "guidance", "demand", "quarter", "costs", "outlook", "the", "and"]
    texts = [f"Simulated article {number}: {' '.join(random.choice(words, 150))}" for number in range(events)]
    published = random.choice(days[70:-30].strftime("%Y-%m-%d"), events)
    table = {"ticker": random.choice(tickers, events), "published_at": published, "text": texts}
    pd.DataFrame(table).to_csv(folder / "events.csv", index=False)


if __name__ == "__main__":
    _simulate(Path(sys.argv[1]), int(sys.argv[2]))
