"""FOMC statements and minutes, at the times they became public."""

import io
from datetime import date, datetime

import pandas as pd

from finbench.data_fetch.documents.fed import FedDocument, Listing, minutes_public_at, parse_calendar, parse_fed_page
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.client import Service, read_page
from finbench.data_fetch.net.faults import Missing
from finbench.data_fetch.net.pace import Pace

FIRST_YEAR = 1994  # the first statement


def fetch_fomc(job: Job, window: Window) -> pd.DataFrame:
    base = job.services.fed_url
    fed = Service("the Federal Reserve", pace=Pace(base, 10, job.services.locks))  # it publishes no limit
    calendar = job.client.get(fed, f"{base}/monetarypolicy/fomccalendars.htm", _calendar, newer_than=job.started_at)
    # December's minutes come out in January.
    first = max(window.since.year - (window.since.month <= 2), FIRST_YEAR)
    covered_from = min((entry.meeting_date.year for entry in calendar), default=job.started_at.year)
    for year in job.each("Earlier calendars", range(first, min(covered_from, window.until.year + 1))):
        with job.attempt(f"the calendar of {year}"):
            calendar += job.client.get(fed, f"{base}/monetarypolicy/fomchistorical{year}.htm", _calendar)
    wanted = {entry.path: entry for entry in calendar if (entry.released_on or entry.meeting_date) in window}
    rows = {}
    for entry in job.each("Statements and minutes", list(wanted.values())):
        with job.attempt(f"{entry.kind} of {entry.meeting_date}"):
            page = job.client.get(fed, base + entry.path, _page)
            name = f"fomc-{entry.kind}-{entry.meeting_date}"
            if name in rows:
                raise Missing("a second link for the same meeting")
            rows[name] = {
                "id": name,
                "ticker": "SPY",
                "published_at": _public_at(entry, page).isoformat(),
                "title": page.title,
                "kind": entry.kind,
                "meeting_date": entry.meeting_date.isoformat(),
                "url": base + entry.path,
                "text": page.text,
            }
            job.kept["statements" if entry.kind == "statement" else "minutes"] += 1
    return pd.DataFrame(sorted(rows.values(), key=lambda row: row["published_at"]))


def _public_at(entry: Listing, page: FedDocument) -> datetime | date:
    if page.kind != entry.kind:
        raise Missing("another announcement, not a policy statement or minutes")
    if entry.released_on is None:
        raise Missing("the calendar gives no release date")
    return minutes_public_at(entry.released_on) if entry.kind == "minutes" else page.published_at or entry.released_on


def _calendar(stream: io.BufferedIOBase) -> list[Listing]:
    return parse_calendar(read_page(stream))


def _page(stream: io.BufferedIOBase) -> FedDocument:
    return parse_fed_page(read_page(stream))
