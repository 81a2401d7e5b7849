"""From CUSIP to today's ticker, and to a market price at the time, with no licensed table."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

from finbench.data_fetch.jobs.edgar import Edgar
from finbench.data_fetch.jobs.job import Job, unzip
from finbench.data_fetch.net.client import Service, read_json
from finbench.data_fetch.net.faults import Failed, Missing, Stopped
from finbench.data_fetch.tickers import normalise_ticker

_FIGI_ANSWERS_LAST = timedelta(days=30)
_MONTHS_BACK_FOR_TODAY = 3


@dataclass(frozen=True, slots=True)
class _Fail:
    symbol: str
    price_usd: float | None


class Securities:
    """The SEC's fails-to-deliver files pair CUSIPs with symbols and prices. OpenFIGI is asked about the rest."""

    def __init__(self, job: Job, edgar: Edgar, cusips: set[str]) -> None:
        self._job, self._edgar, self._cusips = job, edgar, cusips
        self._months: dict[str, dict[str, _Fail]] = {}

    def prices_at(self, quarter_end: date) -> dict[str, float]:
        return {cusip: fail.price_usd for cusip, fail in self._fails(quarter_end).items() if fail.price_usd}

    def tickers(self, issuers: Mapping[str, str], quarter_ends: set[date]) -> dict[str, str]:
        """Today's, since price vendors know a firm by today's ticker, and an old one may now be another firm's."""
        found: dict[str, str] = {}
        month = self._job.started_at.date()
        for _ in range(_MONTHS_BACK_FOR_TODAY):
            month = month.replace(day=1) - timedelta(days=1)
            if len(found) < len(issuers):
                recent = self._fails(month)
                found = {cusip: self._spelt(recent[cusip].symbol) for cusip in issuers if cusip in recent} | found
        for quarter_end in sorted(quarter_ends, reverse=True):
            for cusip, fail in self._fails(quarter_end).items():
                if cusip in issuers and cusip not in found:
                    company = self._edgar.companies.get(ticker := self._spelt(fail.symbol))
                    if company and _same_firm(company.name, issuers[cusip]):
                        found[cusip] = ticker
        return found | self._ask_openfigi(sorted(set(issuers) - set(found)))

    def _spelt(self, symbol: str) -> str:
        """These files write BRKB for BRK-B."""
        return (
            symbol if symbol in self._edgar.companies else self._by_bare_spelling.get(symbol, normalise_ticker(symbol))
        )

    @cached_property
    def _by_bare_spelling(self) -> dict[str, str]:
        return {ticker.replace("-", ""): ticker for ticker in self._edgar.companies if "-" in ticker}

    def _fails(self, day: date) -> dict[str, _Fail]:
        """The month's later file, or its earlier one if that is not out yet."""
        month = f"{day:%Y%m}"
        if month not in self._months:
            self._months[month] = {}
            with self._job.attempt(f"the SEC's CUSIP list of {day:%Y-%m}"):
                for half in "ba":
                    try:
                        self._months[month] = self._edgar.get(
                            f"/files/data/fails-deliver-data/cnsfails{month}{half}.zip", self._parse
                        )
                        break
                    except Missing:
                        continue
        return self._months[month]

    def _parse(self, stream: io.BufferedIOBase) -> dict[str, _Fail]:
        rows = (line.split("|") for line in unzip(stream).decode("latin-1").split("\n"))
        return {
            row[1]: _Fail(row[2].strip(), float(row[-1]) if re.fullmatch(r"[0-9]*\.?[0-9]+\s*", row[-1]) else None)
            for row in rows
            # XXXX and ZZZZ end the stand-in symbols that the clearing house uses around a reorganisation.
            if len(row) >= 6
            and row[1] in self._cusips
            and re.fullmatch(r"[A-Z][A-Z./]{0,6}(?<!XXXX)(?<!ZZZZ)", row[2].strip())
        }

    def _ask_openfigi(self, cusips: list[str]) -> dict[str, str]:
        key = os.environ.get("OPENFIGI_API_KEY", "").strip()
        usable = key.isascii() and key.isprintable() and bool(key)
        service = Service(
            "OpenFIGI",
            {"X-OPENFIGI-APIKEY": key} if usable else {},
            when_refused="check OPENFIGI_API_KEY",
            default_wait_s=6 if usable else 60,
        )
        size = 100 if usable else 5
        found: dict[str, str] = {}
        try:
            for start in self._job.each("CUSIPs at OpenFIGI", range(0, len(cusips), size)):
                batch = cusips[start : start + size]
                tickers = self._job.client.get(
                    service,
                    f"{self._job.services.openfigi_url}/v3/mapping",
                    _figi_tickers,
                    newer_than=self._job.started_at - _FIGI_ANSWERS_LAST,
                    post=[
                        {"idType": "ID_CINS" if c[0].isalpha() else "ID_CUSIP", "idValue": c, "exchCode": "US"}
                        for c in batch
                    ],
                )
                if len(tickers) != len(batch):
                    raise Failed("OpenFIGI's reply does not match the request")
                found |= {cusip: ticker for cusip, ticker in zip(batch, tickers, strict=True) if ticker}
        except (Failed, Missing, Stopped) as error:  # the holdings are worth having without the last few tickers
            self._job.notes.append(f"some CUSIPs were not looked up: {error}")
        return found


def _figi_tickers(stream: io.BufferedIOBase) -> list[str]:
    try:
        return [normalise_ticker((entry.get("data") or [{}])[0].get("ticker") or "") for entry in read_json(stream)]
    except (AttributeError, TypeError, KeyError):
        raise Failed("OpenFIGI's reply is not in its usual form") from None


def _same_firm(listed: str, filed: str) -> bool:
    """By the first word, which a 13F may cut short."""
    first, second = (
        next(iter(re.findall(r"[A-Z0-9]+", name.upper().removeprefix("THE "))), "") for name in (listed, filed)
    )
    return bool(first) and (first == second or (min(len(first), len(second)) >= 4 and first.startswith(second)))
