"""Funds' 13F holdings, a row for each row filed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from finbench.core.errors import InputError
from finbench.core.text import counted
from finbench.data_fetch.documents.form13f import Report, parse_13f, value_unit
from finbench.data_fetch.documents.submission import Header
from finbench.data_fetch.jobs.cusips import Securities
from finbench.data_fetch.jobs.edgar import Edgar, Filing
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.faults import Missing
from finbench.data_fetch.universes import Fund

_FORMS = frozenset({"13F-HR", "13F-HR/A"})
_EARLIER_QUARTER_FILED_WITHIN = timedelta(days=280)


@dataclass(frozen=True, slots=True)
class _Filed:
    fund: str
    filing: Filing
    header: Header | None
    report: Report
    period: date


def fetch_holdings(job: Job, funds: Sequence[Fund], window: Window) -> pd.DataFrame:
    """Reports filed in the window, the quarter before them to compare with, and the amendments of both."""
    edgar = Edgar(job)
    filed = _reports(job, edgar, _listed(job, edgar, funds, window))
    positions = [position for entry in filed for position in entry.report.positions]
    securities = Securities(job, edgar, {position.cusip for position in positions})
    periods = {entry.period for entry in filed}
    prices = {period: securities.prices_at(period) for period in job.each("CUSIP lists", sorted(periods))}
    issuers = {position.cusip: position.issuer for position in positions if not position.is_principal}
    tickers = securities.tickers(issuers, periods)
    rows = []
    for entry in filed:
        filing, report = entry.filing, entry.report
        unit, evidence = value_unit(report, prices[entry.period])
        if unit != report.unit_by_rule:
            job.notes.append(
                f"{entry.fund} {filing.accession} is in {'thousands' if unit > 1 else 'dollars'}, going by {evidence}"
            )
        job.notes += [f"{entry.fund} {filing.accession}: {warning}" for warning in report.warnings]
        job.kept[f"amendments ({report.amendment.lower()})" if report.amendment else "reports"] += 1
        rows += [
            {
                "fund": entry.fund,
                "filer_name": report.manager or filing.company,
                "filer_cik": str(filing.cik),
                "report_date": entry.period.isoformat(),
                "published_at": filing.public_at(entry.header).isoformat(),
                "form": filing.form,
                "accession": filing.accession,
                "amendment_type": report.amendment or "",
                "cusip": position.cusip,
                "ticker": tickers.get(position.cusip, ""),
                "issuer": position.issuer,
                "class": position.title,
                "put_call": position.put_call or "",
                "sh_prn_type": "PRN" if position.is_principal else "SH",
                "value_usd": float(position.filed_value * unit),
                "shares": float(position.shares),
            }
            for position in report.positions
        ]
    if partial := dict.fromkeys(entry.fund for entry in filed if entry.report.is_partial):
        job.notes.append(
            f"combination reports, which leave out what other managers file for the fund: {', '.join(partial)}"
        )
    if apart := sum(not position.is_stock for position in positions):
        job.notes.append(f"{counted(apart, 'row')} of options or bonds, marked in put_call and sh_prn_type")
    if unnamed := len(issuers) - len(tickers):
        job.notes.append(
            f"no ticker was found for {unnamed:,} of {counted(len(issuers), 'CUSIP')}; their rows are kept"
        )
    return pd.DataFrame(rows)


def _listed(job: Job, edgar: Edgar, funds: Sequence[Fund], window: Window) -> list[tuple[str, Filing]]:
    listed = []
    wider = Window(window.since - _EARLIER_QUARTER_FILED_WITHIN, window.until)
    for fund in job.each("Filing lists", funds):
        with job.attempt(fund.name):
            filings = []
            for cik in fund.ciks:
                try:
                    filings += edgar.filings(cik, _FORMS, wider)
                except Missing:
                    job.drop(f"{fund.name} {cik}", "EDGAR has no filer with this CIK")
            quarters = {_quarter(filing) for filing in filings if filing.form == "13F-HR" and filing.filed_on in window}
            if not quarters:
                job.drop(fund.name, "no 13F-HR in these dates")
            quarters |= {quarter - 1 for quarter in quarters}
            listed += [(fund.name, filing) for filing in filings if _quarter(filing) in quarters]
    return listed


def _quarter(filing: Filing) -> pd.Period:
    return pd.Period(filing.period, "Q") if filing.period else pd.Period(filing.filed_on, "Q") - 1


def _reports(job: Job, edgar: Edgar, listed: list[tuple[str, Filing]]) -> list[_Filed]:
    """A quarter that lacks one of its filings is left out whole: what it lacks would look like next quarter's buys."""
    read: dict[Filing, _Filed] = {}
    for fund, filing in job.each("13F reports", listed):
        with job.attempt(f"{fund} {filing.accession}"):
            submission = edgar.submission(filing)
            report = parse_13f(submission)
            period = _quarter(filing).end_time.date()
            if report.period and pd.Period(report.period, "Q") != _quarter(filing):
                raise InputError("the cover names another quarter than EDGAR's list does")
            if period >= filing.filed_on:
                raise InputError("filed before the end of the quarter that it names")
            if report.warnings and not report.positions:
                raise InputError("the table of holdings is missing")
            if filing.form.endswith("/A") and report.amendment not in ("RESTATEMENT", "NEW HOLDINGS"):
                raise InputError("an amendment that does not say which kind it is")
            read[filing] = _Filed(fund, filing, submission.header, report, period)
    broken = {(fund, _quarter(filing)) for fund, filing in listed if filing not in read}
    whole = []
    for entry in read.values():
        if (entry.fund, _quarter(entry.filing)) in broken:
            job.drop(f"{entry.fund} {entry.filing.accession}", "another filing for its quarter could not be read")
        else:
            whole.append(entry)
    return whole
