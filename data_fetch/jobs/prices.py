"""Daily adjusted closes, from Yahoo through yfinance or from Tiingo."""

import io
import os
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from urllib.parse import quote

import numpy as np
import pandas as pd

from finbench.core.errors import InputError
from finbench.data_fetch.documents.submission import NEW_YORK
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.client import Service, read_json
from finbench.data_fetch.net.faults import Failed, Missing

COLUMNS = ["open", "high", "low", "close", "adj_close", "volume"]
_DAY_IS_FINAL = time(18)  # New York: by then both vendors have the close


def last_final_day(now: datetime) -> date:
    """A vendor shows today's bar while it is still moving, and that is no close."""
    local = now.astimezone(NEW_YORK)
    day = local.date() - timedelta(days=local.time() < _DAY_IS_FINAL)
    return day - timedelta(days=max(day.weekday() - 4, 0))


def fetch_prices(job: Job, tickers: Sequence[str], window: Window) -> pd.DataFrame:
    """Each ticker's history is one download: every dividend rescales it, so two downloads must never be spliced."""
    last = min(window.until, last_final_day(job.started_at))
    newer_than = datetime.combine(last, _DAY_IS_FINAL, NEW_YORK)
    start = date(window.since.year, 1, 1)  # so that requests with nearby dates share a download
    if job.services.price_source == "yahoo":
        from finbench.data_fetch.jobs.yahoo import Yahoo  # yfinance takes a second to import

        history = Yahoo(job).history
    else:
        history = _Tiingo(job).history
    tables = []
    for ticker in job.each("Prices", tickers):
        with job.attempt(ticker):
            table = history(ticker, start, newer_than)
            table = table[table.date.between(window.since, last)]
            priced = table[np.isfinite(table.adj_close) & (table.adj_close > 0)].drop_duplicates("date", keep="last")
            if priced.empty:
                raise Missing("no prices in these dates")
            if len(priced) < len(table):
                job.notes.append(f"{ticker}: left out {len(table) - len(priced):,} of the rows, as blank or repeated")
            job.kept["tickers"] += 1
            priced = priced.assign(ticker=ticker, date=priced.date.astype("str")).sort_values("date")
            tables.append(priced[["date", "ticker", *COLUMNS]])
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


class _Tiingo:
    def __init__(self, job: Job) -> None:
        key = os.environ.get("TIINGO_API_KEY", "").strip()
        if not (key.isascii() and key.isalnum()):
            raise InputError("Tiingo needs your key, of letters and digits, in TIINGO_API_KEY")
        self._job = job
        self._service = Service(
            "Tiingo",
            {"Authorization": f"Token {key}"},
            when_throttled="wait an hour",
            when_refused="check TIINGO_API_KEY",
        )

    def history(self, ticker: str, start: date, newer_than: datetime) -> pd.DataFrame:
        path = f"/tiingo/daily/{quote(ticker, safe='')}/prices?startDate={start}&format=json"
        url = self._job.services.tiingo_url + path
        return self._job.client.get(self._service, url, _tiingo_table, newer_than=newer_than)


def _tiingo_table(stream: io.BufferedIOBase) -> pd.DataFrame:
    rows = read_json(stream)
    if rows == []:
        raise Missing("no prices in these dates")
    try:
        table = pd.DataFrame(rows).rename(columns={"adjClose": "adj_close"})
        # The stamp is a label: read as an instant it would fall on the day before in New York.
        return table[COLUMNS].astype("float64").assign(date=[date.fromisoformat(stamp[:10]) for stamp in table["date"]])
    except (KeyError, TypeError, ValueError):
        raise Failed("Tiingo's reply holds no prices; the key's allowance may be used up") from None
