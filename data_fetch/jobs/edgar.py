"""EDGAR's lists: who has which ticker, and what each filer has filed."""

import io
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Any, TypeVar

from finbench.data_fetch.documents.submission import NEW_YORK, Header, Submission, public_at, read_submission
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.client import Service, read_json
from finbench.data_fetch.net.faults import Failed, Missing, NoIdentity
from finbench.data_fetch.net.pace import Pace
from finbench.data_fetch.tickers import normalise_ticker

T = TypeVar("T")

REQUESTS_PER_SECOND = 10
_PAGE_DATES_MAY_BE_OFF = timedelta(days=7)
_ACCESSION = re.compile(r"\d{10}-\d\d-\d{6}")
_FILE_NAME = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True, slots=True)
class Company:
    cik: int
    name: str


@dataclass(frozen=True, slots=True)
class Filing:
    """A line of a filer's history."""

    cik: int
    company: str
    accession: str
    form: str
    filed_on: date
    period: date | None
    items: frozenset[str]
    primary_document: str | None
    listed_time: datetime | None
    """The list's clock is UTC for some filers and Eastern for others. Read as Eastern it is never early."""

    def public_at(self, header: Header | None) -> datetime | date:
        if header:
            return public_at(header.accepted_at, header.filed_on or self.filed_on)
        return public_at(self.listed_time, self.filed_on)


class Edgar:
    def __init__(self, job: Job) -> None:
        if not job.services.identity:
            raise NoIdentity(
                "the SEC requires a name and an e-mail address with each request: set FINBENCH_IDENTITY="
                '"Ada Byron ada@example.com", or identity under [fetch] in finbench.toml'
            )
        self._job = job
        self._service = Service(
            "EDGAR",
            {"User-Agent": unicodedata.normalize("NFKD", job.services.identity).encode("ascii", "ignore").decode()},
            Pace(job.services.edgar_url, REQUESTS_PER_SECOND, job.services.locks),
            when_throttled="wait 10 minutes, since any request before then prolongs the block",
            when_refused="check that the identity setting holds your real name and e-mail address",
        )

    def get(self, path: str, parse: Callable[[io.BufferedIOBase], T], newer_than: datetime | None = None) -> T:
        return self._job.client.get(self._service, self._job.services.edgar_url + path, parse, newer_than=newer_than)

    def forget(self, path: str) -> None:
        self._job.client.cache.forget(self._job.services.edgar_url + path)

    @cached_property
    def companies(self) -> dict[str, Company]:
        """By ticker. The SEC lists today's tickers only."""
        try:
            return self.get("/files/company_tickers.json", _companies, self._job.started_at - timedelta(days=1))
        except (Missing, Failed) as error:
            raise Failed(f"the SEC's list of tickers could not be had: {error}") from None

    def filings_by_ticker(
        self, names: Sequence[str], forms: Collection[str], window: Window
    ) -> list[tuple[str, Filing]]:
        """A name is a ticker, or TICKER=CIK for a firm that the SEC's list lacks or lists under a newer number."""
        ticker_by_cik: dict[int, str] = {}
        for name in names:
            ticker, _, cik = name.partition("=")
            company = Company(int(cik), ticker) if cik.isdigit() else self.companies.get(name)
            if cik.isdigit():
                self._note_reuse(ticker, int(cik))
            if company is None:
                self._job.drop(ticker, "not among the SEC's present tickers (for a delisted firm, give TICKER=CIK)")
            elif ticker_by_cik.setdefault(company.cik, ticker) != ticker:
                self._job.drop(ticker, f"the same filer as {ticker_by_cik[company.cik]}")
        found = []
        for number, ticker in self._job.each("Filing lists", list(ticker_by_cik.items())):
            with self._job.attempt(ticker):
                filings = self.filings(number, forms, window)
                found += [(ticker, filing) for filing in filings]
        return found

    def _note_reuse(self, ticker: str, cik: int) -> None:
        """Price vendors go by today's ticker, so they would pair these filings with another firm's returns."""
        if (holder := self._companies_if_listed.get(ticker)) and holder.cik != cik:
            self._job.notes.append(
                f"{ticker} now belongs to {holder.name} (CIK {holder.cik}), whose prices a fetch would bring: unless"
                f" that is the successor of CIK {cik}, give your own --prices"
            )

    @cached_property
    def _companies_if_listed(self) -> dict[str, Company]:
        """A firm that is named by its CIK can do without the list."""
        try:
            return self.companies
        except Failed:
            return {}

    def filings(self, cik: int, forms: Collection[str], window: Window) -> list[Filing]:
        """Oldest first. The first page holds only about the last thousand filings."""

        def page(name: str, parse: Callable[[Any], T]) -> T:
            url = f"{self._job.services.edgar_data_url}/submissions/{name}"
            # Older pages change too, as filings move down from the first.
            return self._job.client.get(self._service, url, _checked(parse), newer_than=self._job.started_at)

        def first_page(body: Any) -> tuple[str, list[Filing], list[str]]:
            older = [
                file["name"]
                for file in body["filings"].get("files", [])
                if _FILE_NAME.fullmatch(file["name"])
                and date.fromisoformat(file["filingTo"]) + _PAGE_DATES_MAY_BE_OFF >= window.since
                and date.fromisoformat(file["filingFrom"]) - _PAGE_DATES_MAY_BE_OFF <= window.until
            ]
            return body["name"], _filings(cik, body["name"], body["filings"]["recent"], forms), older

        company, filings, older = page(f"CIK{cik:010}.json", first_page)
        for name in older:
            # A page that cannot be had costs its own filings, not the recent ones.
            with self._job.attempt(f"{company}, older filings in {name}"):
                filings += page(name, lambda body: _filings(cik, company, body, forms))
        unique = {filing.accession: filing for filing in filings if filing.filed_on in window}
        return sorted(unique.values(), key=lambda filing: (filing.filed_on, filing.accession))

    def submission(self, filing: Filing) -> Submission:
        return self.get(self.path(filing, f"{filing.accession}.txt"), _whole_submission)

    def path(self, filing: Filing, name: str) -> str:
        return f"/Archives/edgar/data/{filing.cik}/{filing.accession.replace('-', '')}/{name}"

    def url(self, filing: Filing) -> str:
        return self._job.services.edgar_url + self.path(filing, f"{filing.accession}.txt")


def _whole_submission(stream: io.BufferedIOBase) -> Submission:
    submission = read_submission(stream)
    if submission.header is None:
        raise Failed("the reply is not an EDGAR submission")
    return submission


def _checked(parse: Callable[[Any], T]) -> Callable[[io.BufferedIOBase], T]:
    def checked(stream: io.BufferedIOBase) -> T:
        try:
            return parse(read_json(stream))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            raise Failed("the list is not in EDGAR's usual form") from None

    return checked


@_checked
def _companies(body: Any) -> dict[str, Company]:
    return {
        normalise_ticker(row["ticker"]): Company(int(row["cik_str"]), row["title"])
        for row in body.values()
        if row["ticker"]
    }


def _filings(cik: int, company: str, columns: Any, forms: Collection[str]) -> list[Filing]:
    count = len(columns["accessionNumber"])
    optional = [
        columns.get(name, [""] * count) for name in ("reportDate", "items", "primaryDocument", "acceptanceDateTime")
    ]
    rows = zip(columns["accessionNumber"], columns["form"], columns["filingDate"], *optional, strict=True)
    return [
        Filing(
            cik=cik,
            company=company,
            accession=accession,
            form=form,
            filed_on=date.fromisoformat(filed),
            period=date.fromisoformat(period) if period else None,
            items=frozenset(item.strip() for item in (items or "").split(",")),
            primary_document=primary if _FILE_NAME.fullmatch(primary or "") else None,
            listed_time=_as_eastern(accepted),
        )
        for accession, form, filed, period, items, primary, accepted in rows
        if form in forms and _ACCESSION.fullmatch(accession)
    ]


def _as_eastern(stamp: str | None) -> datetime | None:
    listed = datetime.fromisoformat(stamp).replace(tzinfo=NEW_YORK) if stamp else None
    return None if not listed or listed.time() in (time(0), time(4), time(5)) else listed  # midnight, on either clock
