"""The Federal Reserve's FOMC calendars, statements and minutes."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Literal
from urllib.parse import urlsplit

from lxml import etree

from finbench.core.errors import InputError
from finbench.data_fetch.documents.markup import decode, to_lines
from finbench.data_fetch.documents.submission import NEW_YORK

Kind = Literal["statement", "minutes"]

_MINUTES_TIME = time(14)  # the standing practice: no page states it
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY = r"([A-Za-z]{3})[a-z]{0,6}\.? (\d{1,2}),? (\d{4})"
_PAGE_LINK = re.compile(r"/[\w/.-]*?((?:19|20)\d{6})(?:[a-z]{0,7}\.html?|/|/default\.htm)?")
_CLOCK = re.compile(r"(\d{1,2})(?::(\d\d))? ?([apAP])\.? ?[mM]\b\.?(?: \(?([A-Z]{2,3})\b)?")
_POLICY_TITLE = re.compile(r"FOMC statement(?! o[fn]\b)", re.I)
_PAGE_END = re.compile(r"for media inquiries|implementation note issued|last update:|\d{4} monetary policy$", re.I)


@dataclass(frozen=True, slots=True)
class Listing:
    """A document that a calendar links to."""

    kind: Kind
    path: str
    meeting_date: date
    released_on: date | None
    """For minutes the calendar alone knows this: the date in their address is the meeting's."""


@dataclass(frozen=True, slots=True)
class FedDocument:
    kind: Kind | None
    """None for any other announcement."""
    title: str
    text: str
    published_at: datetime | date | None
    """None for minutes, whose page does not say."""


def parse_calendar(raw: bytes) -> list[Listing]:
    """Read the current calendar, or the page of one earlier year."""
    root = _html(raw)
    rows = root.xpath("//div[contains(concat(' ', @class, ' '), ' fomc-meeting ')]")
    meetings = rows or root.xpath("//div[contains(concat(' ', @class, ' '), ' panel ')][.//h5]")
    if not meetings:
        raise InputError("not an FOMC calendar: it lists no meeting")
    listings: dict[str, Listing] = {}
    for link in (link for meeting in meetings for link in meeting.iter("a")):
        try:
            address = urlsplit(link.get("href", "").strip())
        except ValueError:
            continue
        page = _PAGE_LINK.fullmatch(address.path)
        if not page or address.fragment:  # a fragment points into another meeting's minutes
            continue
        label, around = _words(link).lower(), _words(link.getparent())
        label = around.lower().split(" ")[0].rstrip(":") if label == "html" else label
        day = _date(int(page[1][:4]), int(page[1][4:6]), int(page[1][6:]))
        if label == "statement":
            listings.setdefault(address.path, Listing("statement", address.path, day, day))
        elif label == "minutes":
            released = _spelt_date(around, before="Released:? ")
            listings.setdefault(address.path, Listing("minutes", address.path, day, released))
    return sorted(listings.values(), key=lambda listing: (listing.meeting_date, listing.path))


def minutes_public_at(released_on: date) -> datetime:
    return datetime.combine(released_on, _MINUTES_TIME, NEW_YORK)


def parse_fed_page(raw: bytes) -> FedDocument:
    root = _html(raw)
    article = next(iter(root.xpath("//*[@id='article']") or root.xpath("//*[@id='leftText']")), None)
    if article is None:
        raise InputError("not a Federal Reserve statement or minutes in a known layout")
    title, dateline, release = (
        " ".join(_words(found) for found in article.xpath(f".//*[@class='{name}']")[:1])
        for name in ("title", "article__time", "releaseTime")
    )
    for heading in article.xpath("./div[contains(concat(' ', @class, ' '), ' heading ')]"):
        heading.clear(keep_tail=True)
    lines = to_lines("<div>" + etree.tostring(article, encoding="unicode", method="html", with_tail=False))
    end = next((at for at, line in enumerate(lines) if _PAGE_END.match(line)), len(lines))
    text = "\n".join(line.removesuffix("Return to text").rstrip() for line in lines[:end]).strip()
    if len(text) < 100:
        raise InputError("the page has no text")
    if not dateline and re.search(r"meeting of the Federal Open Market Committee", text[:1000], re.I):
        return FedDocument("minutes", "Minutes of the Federal Open Market Committee", text, None)
    kind: Kind | None = "statement" if _POLICY_TITLE.search(title) else None
    return FedDocument(kind, title, text, _released_at(_spelt_date(dateline), release))


def _released_at(day: date | None, release: str) -> datetime | date | None:
    """A bare date for "For immediate release", which the market clock reads as after that day's close."""
    clock = _CLOCK.search(release)
    if not day or not clock or clock[4] not in (None, "EST", "EDT", "ET"):
        return day
    hour, minute = int(clock[1]), int(clock[2] or 0)
    if not (1 <= hour <= 12 and minute < 60):
        raise InputError(f"{clock[0]!r} is not a time of day")
    return datetime.combine(day, time(hour % 12 + 12 * (clock[3] in "pP"), minute), NEW_YORK)


def _html(raw: bytes) -> etree._Element:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True)
    try:
        root = etree.fromstring(decode(raw).replace("\0", "").encode(errors="replace"), parser)
    except etree.LxmlError as error:
        raise InputError(f"unreadable HTML ({error})") from None
    if root is None or parser.error_log.filter_from_fatals():
        raise InputError("the page is empty, or nested too deeply")
    if b"</html" not in raw.lower().replace(b"\0", b""):
        raise InputError("the page is cut short")
    return root


def _words(element: etree._Element) -> str:
    return " ".join(" ".join(element.itertext()).split())


def _spelt_date(text: str, before: str = "") -> date | None:
    found = re.search(before + _DAY, text)
    if not found or found[1].lower() not in _MONTHS:
        return None
    return _date(int(found[3]), _MONTHS.index(found[1].lower()) + 1, int(found[2]))


def _date(year: int, month: int, day: int) -> date:
    try:
        return date(year, month, day)
    except ValueError:
        raise InputError(f"{year}-{month:02}-{day:02} is not a date") from None
