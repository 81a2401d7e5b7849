"""Events from companies' filings: earnings releases for b4, and MD&A for b3."""

import io
from collections.abc import Sequence

import pandas as pd

from finbench.data_fetch.documents.markup import decode
from finbench.data_fetch.documents.mdna import ANNUAL_FORMS, Mdna, parse_mdna
from finbench.data_fetch.documents.release import RESULTS_ITEMS, parse_release
from finbench.data_fetch.documents.submission import Header, parse_header, read_submission
from finbench.data_fetch.jobs.edgar import Edgar, Filing
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.client import read_page
from finbench.data_fetch.net.faults import Failed, Missing

_AMENDED = "an amendment, which corrects or completes an earlier filing"


def fetch_releases(job: Job, tickers: Sequence[str], window: Window, results_only: bool = False) -> pd.DataFrame:
    edgar = Edgar(job)
    listed = edgar.filings_by_ticker(tickers, {"8-K", "8-K/A"}, window)
    listed = [(ticker, filing) for ticker, filing in listed if filing.items & RESULTS_ITEMS]
    _count_silent(
        job, tickers, listed, "no 8-K with item 2.02 in these dates (foreign firms report on 6-K, which is not read)"
    )
    rows = []
    for ticker, filing in job.each("Releases", _originals(job, listed)):
        with job.attempt(f"{ticker} {filing.accession}"):
            submission = edgar.submission(filing)
            release = parse_release(submission)
            if not release.text or not RESULTS_ITEMS.intersection(release.items):
                raise Missing(release.not_results)
            if release.not_results and results_only:
                raise Missing(f"not quarterly results: {release.not_results}")
            job.kept["marked as not quarterly results" if release.not_results else "quarterly results"] += 1
            rows.append(
                _event(edgar, ticker, filing, submission.header)
                | {"quarterly_results": not release.not_results, "reason": release.not_results}
                | {"source": release.source, "text": release.text}
            )
    return pd.DataFrame(rows)


def fetch_mdna(job: Job, tickers: Sequence[str], window: Window) -> pd.DataFrame:
    edgar = Edgar(job)
    listed = edgar.filings_by_ticker(tickers, ANNUAL_FORMS | {f"{form}/A" for form in ANNUAL_FORMS}, window)
    _count_silent(job, tickers, listed, "no 10-K or 20-F in these dates")
    rows = []
    for ticker, filing in job.each("Annual reports", _originals(job, listed)):
        with job.attempt(f"{ticker} {filing.accession}"):
            header, mdna = _annual_report(edgar, filing)
            if mdna.missing:
                raise Missing(mdna.missing)
            if header is None:
                job.notes.append(f"{ticker} {filing.accession} has no header, so its time may be up to 5 hours late")
            job.kept["followed by reference" if mdna.by_reference else "in the report itself"] += 1
            rows.append(
                _event(edgar, ticker, filing, header)
                | {"by_reference": mdna.by_reference, "source": mdna.source, "text": mdna.text}
            )
    return pd.DataFrame(rows)


def _annual_report(edgar: Edgar, filing: Filing) -> tuple[Header | None, Mdna]:
    """The main document and the header page usually do, and are a small part of the whole submission."""
    mdna = None
    try:
        if filing.primary_document:
            mdna = parse_mdna(edgar.get(edgar.path(filing, filing.primary_document), read_submission), filing.form)
            if not mdna.missing:
                return edgar.get(edgar.path(filing, f"{filing.accession}-index-headers.html"), _header), mdna
            if not mdna.by_reference:  # perhaps an error page, which must not stand in for the document next time
                edgar.forget(edgar.path(filing, filing.primary_document))
    except Missing:
        pass
    try:
        submission = edgar.submission(filing)
    except Missing:
        if mdna is None:
            raise
        return None, mdna
    return submission.header, parse_mdna(submission, filing.form)


def _header(stream: io.BufferedIOBase) -> Header:
    if header := parse_header(decode(read_page(stream)[:200_000])):
        return header
    raise Failed("the reply is not a header page")


def _originals(job: Job, listed: list[tuple[str, Filing]]) -> list[tuple[str, Filing]]:
    originals: dict[str, tuple[str, Filing]] = {}
    for ticker, filing in listed:
        if filing.form.endswith("/A"):
            job.drop(f"{ticker} {filing.accession}", _AMENDED)
        elif (first := originals.setdefault(filing.accession, (ticker, filing))[0]) != ticker:
            job.drop(f"{ticker} {filing.accession}", f"a joint filing, kept under {first}")
    return list(originals.values())


def _count_silent(job: Job, names: Sequence[str], listed: list[tuple[str, Filing]], reason: str) -> None:
    accounted_for = {ticker for ticker, _ in listed} | {drop.item for drop in job.dropped}
    for ticker in dict.fromkeys(name.partition("=")[0] for name in names):
        if ticker not in accounted_for:
            job.drop(ticker, reason)


def _event(edgar: Edgar, ticker: str, filing: Filing, header: Header | None) -> dict[str, object]:
    return {
        "id": filing.accession,
        "ticker": ticker,
        "published_at": filing.public_at(header).isoformat(),
        "title": f"{filing.company} {filing.form}",
        "form": filing.form,
        "accepted_at": header.accepted_at.isoformat() if header and header.accepted_at else None,
        "url": edgar.url(filing),
    }
