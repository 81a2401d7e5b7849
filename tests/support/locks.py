"""A real git repository whose author lives through simulated weeks.

The clock is moved inside the test's process. finbench itself has no way to be told the time.
"""

import datetime as dt
import json
import os
import shutil
import subprocess
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd

from finbench.core.hashing import digest
from tests.support import market

MONDAY = "2024-03-04"
LEXICON = ("--model", "builtin/lexicon")
CLOSES = market.closes()


def new_york(time):
    return dt.datetime.fromisoformat(time).replace(tzinfo=ZoneInfo("America/New_York")).astimezone(dt.UTC)


def releases(day=MONDAY, time="08:00", tickers=market.TICKERS):
    """Ids start again each day, as they do in people's files."""
    texts = [
        f"Licensed words on {ticker} of {day}: {'strong growth ' * n}weak loss" for n, ticker in enumerate(tickers)
    ]
    ids = [f"e{number}" for number in range(len(tickers))]
    return pd.DataFrame({"id": ids, "ticker": tickers, "published_at": f"{day} {time}".strip(), "text": texts})


class Author:
    def __init__(self, finbench, traveller, folder):
        self.finbench, self._traveller, self.outside = finbench, traveller, folder
        self.root = folder / "research"

    def at(self, time):
        self._traveller.move_to(new_york(time))

    def git(self, *arguments, dated=None):
        date = (new_york(dated) if dated else dt.datetime.now(dt.UTC)).isoformat(timespec="seconds")
        environment = os.environ | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        done = subprocess.run(["git", *map(str, arguments)], capture_output=True, text=True, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit_all(self, *flags, dated=None):
        self.git("add", "--all")
        self.git("commit", "--message", "Tidy up", *flags, dated=dated)

    def events(self, table):
        return "--events", market.write_events(self.outside / "events.csv", table)

    def prices(self, wide=None):
        """Up to yesterday."""
        wide = CLOSES[CLOSES.index < str(dt.date.today())] if wide is None else wide
        return "--prices", market.write_prices(self.outside / "prices.csv", wide["2023-10-01":])

    def lock(self, day=MONDAY, *flags, table=None):
        """That morning's releases, at noon."""
        self.at(f"{day} 12:00")
        events = self.events(releases(day) if table is None else table)
        models = () if "--model" in flags else LEXICON
        return Path(self.finbench("lock", "b4", *events, *models, *flags, "--json").json["path"])

    def small_lock(self, day=MONDAY, *flags):
        """Four events, with the text alone. The repository that it gives is made once, and copied for each test."""
        made = self.outside.parent / f"locked-{digest(day, flags, self.git('rev-parse', 'HEAD'))}"
        if not made.exists():
            self.lock(day, "--arms", "text", *flags, table=releases(day)[:4])
            shutil.copytree(self.root, made)
        shutil.rmtree(".git")
        shutil.copytree(made, self.root, dirs_exist_ok=True)
        self.at(f"{day} 12:00")
        self.git("status")
        return max(Path("locked_predictions").glob("*.json"))

    def faults(self, *arguments):
        """Of a verification that fails: each fault with its message."""
        locks = self.finbench("verify", *arguments, "--json", status=1).json["locks"]
        return {finding["fault"]: finding["message"] for lock in locks for finding in lock["findings"]}


def read(path):
    return json.loads(Path(path).read_text())


def edit(path, change=lambda lock: lock["predictions"][0].update(return_bps=777), to=None):
    change(lock := read(path))
    Path(to or path).write_text(json.dumps(lock, indent=1))
