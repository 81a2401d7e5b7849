"""Yahoo's prices through yfinance, which knows the cookies and the browser that Yahoo expects."""

import io
import logging
from datetime import date, datetime
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import pandas as pd
import yfinance
from curl_cffi import requests
from yfinance.exceptions import YFException, YFRateLimitError, YFTickerMissingError

from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.prices import COLUMNS
from finbench.data_fetch.net.cache import Receipt
from finbench.data_fetch.net.faults import Failed, Missing, Stopped, Unreachable
from finbench.data_fetch.net.services import YAHOO_URL

_UNKNOWN = "Yahoo has no prices for it (it drops delisted tickers)"


class _Session(requests.Session):
    """yfinance has no setting for its addresses, and does not always tell a dead network from a delisted ticker."""

    def __init__(self, base_url: str) -> None:
        super().__init__(impersonate="chrome")
        self._base = base_url
        self.has_answered = False
        self.statuses: list[int] = []
        """Of the requests for the present ticker's data; 0 where no reply came."""

    def request(self, method: Any, url: str, *args: Any, **options: Any) -> Any:
        parts = urlsplit(url)
        is_data = "/finance/" in parts.path
        if self._base != YAHOO_URL:
            url = self._base + urlunsplit(("", "", parts.path, parts.query, ""))
        if is_data:
            self.statuses.append(0)
        options["timeout"] = (2.5, 30)  # to connect, and to read: yfinance tries several hosts before it gives up
        response = super().request(method, url, *args, **options)
        self.has_answered = True
        if is_data:
            self.statuses[-1] = response.status_code
        return response


class Yahoo:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._session = _Session(job.services.yahoo_url)
        yfinance.config.debug.hide_exceptions = False
        yfinance.set_tz_cache_location(str(job.services.cache / "yfinance"))
        logging.getLogger("yfinance").setLevel(logging.CRITICAL)  # the job reports each failure itself

    def history(self, ticker: str, start: date, newer_than: datetime) -> pd.DataFrame:
        key = f"{self._job.services.yahoo_url}/v8/finance/chart/{ticker} from {start}, as tabled by yfinance"
        return self._job.client.cached(key, lambda: self._download(key, ticker, start), _table, newer_than=newer_than)

    def _download(self, key: str, ticker: str, start: date) -> Receipt:
        self._session.statuses.clear()
        try:
            bars = yfinance.Ticker(ticker, session=self._session).history(
                start=start.isoformat(), auto_adjust=False, actions=False, keepna=True
            )
        except YFRateLimitError:
            raise Stopped(
                "Yahoo is limiting requests: wait a while and run the same command to go on, or use Tiingo"
            ) from None
        except (
            YFException,
            requests.RequestsError,
            ValueError,
            KeyError,
            TypeError,
            IndexError,
            AttributeError,
        ) as error:
            if not self._session.has_answered and isinstance(error, requests.RequestsError | YFException):
                raise Unreachable(f"cannot reach Yahoo at {urlsplit(self._job.services.yahoo_url).netloc}") from None
            statuses = self._session.statuses
            trouble = next((status for status in statuses if status not in (200, 400, 404)), None)
            # After a 404 yfinance tries other addresses, which may refuse it for other reasons.
            if statuses[:1] == [404] or (
                trouble is None and (404 in statuses or isinstance(error, YFTickerMissingError))
            ):
                raise Missing(_UNKNOWN) from None
            raise Failed(f"Yahoo answered HTTP {trouble}" if trouble else "Yahoo's reply holds no prices") from None
        bars = bars.rename(columns=lambda name: name.lower().replace(" ", "_"))
        if bars.empty or not set(COLUMNS) <= set(bars.columns):
            raise Missing(_UNKNOWN)
        table = bars[COLUMNS].assign(date=bars.index.date)  # the exchange's own day
        return self._job.client.cache.store(key, [table.to_csv(index=False).encode()])


def _table(stream: io.BufferedIOBase) -> pd.DataFrame:
    table = pd.read_csv(stream, dtype=dict.fromkeys(COLUMNS, "float64"))
    return table.assign(date=[date.fromisoformat(day) for day in table["date"]])
