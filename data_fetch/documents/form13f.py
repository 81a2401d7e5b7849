"""Form 13F: a fund's holdings at a quarter's end."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from statistics import median

from lxml import etree

from finbench.core.errors import InputError
from finbench.core.text import one_line
from finbench.data_fetch.documents.markup import decode
from finbench.data_fetch.documents.submission import Submission

DOLLARS_FROM = date(2023, 1, 3)  # by filing date; thousands before
_FILING_THRESHOLD_USD = 100_000_000


@dataclass(frozen=True, slots=True)
class Position:
    """One row as filed. A security may have several."""

    cusip: str
    issuer: str
    title: str
    filed_value: float
    """In the filing's own unit: see `value_unit`."""
    shares: float
    is_principal: bool
    """A bond: `shares` is then its face value."""
    put_call: str | None

    @property
    def is_stock(self) -> bool:
        return not self.is_principal and self.put_call is None


@dataclass(frozen=True, slots=True)
class Report:
    manager: str
    period: date | None
    filed_on: date | None
    amendment: str | None
    """RESTATEMENT replaces the report; NEW HOLDINGS adds to it."""
    is_partial: bool
    """A combination report: other managers file the rest."""
    positions: tuple[Position, ...]
    warnings: tuple[str, ...]

    @property
    def unit_by_rule(self) -> int:
        return 1000 if self.filed_on and self.filed_on < DOLLARS_FROM else 1


def parse_13f(submission: Submission) -> Report:
    roots = [_xml(document.body) for document in submission.documents if not document.type.startswith("EX-")]
    cover = next((root for root in roots if root.find(".//{*}coverPage") is not None), etree.Element("none"))
    rows = [row for root in roots for row in root.iter("{*}infoTable")]
    positions = tuple(_position(row, number) for number, row in enumerate(rows, 1))
    warnings = []
    if stated := _text(cover, "tableEntryTotal"):
        count, total = _number(stated, "the cover"), _number(_text(cover, "tableValueTotal") or "0", "the cover")
        filed = sum(position.filed_value for position in positions)
        if count != len(positions):
            warnings.append(f"the cover counts {count:,.0f} rows and the file holds {len(positions):,}")
        elif abs(filed - total) > len(positions) + 1e-4 * total:  # rounding
            warnings.append(f"the cover's total is {total:,.0f} and the rows add up to {filed:,.0f}")
    header = submission.header
    amends = (header.form if header else _text(cover, "submissionType")).endswith("/A")
    return Report(
        manager=_text(cover, "filingManager/{*}name") or (header.company if header else ""),
        period=_date(_text(cover, "reportCalendarOrQuarter")) or (header.period if header else None),
        filed_on=(header.filed_on if header else None) or _date(_text(cover, "signatureDate")),
        amendment=(_text(cover, "amendmentType").upper() or None) if amends else None,
        is_partial="COMBINATION" in _text(cover, "reportType").upper(),
        positions=positions,
        warnings=tuple(warnings),
    )


def value_unit(report: Report, market_prices: Mapping[str, float] | None = None) -> tuple[int, str]:
    """Dollars per unit of `filed_value`, and the evidence. Filers do break the rule that the filing date sets."""
    by_rule = report.unit_by_rule
    priced = [p for p in report.positions if p.is_stock and p.shares > 0 and p.filed_value > 0]
    known = market_prices or {}
    if ratios := [known[p.cusip] * p.shares / p.filed_value for p in priced if p.cusip in known]:
        for unit in (1, 1000):
            if unit / 5 < median(ratios) < unit * 5:
                return unit, "market prices"
    # Without prices, only a whole book of implausible ones overrules the date: one penny stock proves nothing.
    per_share = [p.filed_value / p.shares for p in priced]
    if len(per_share) >= 3:
        mostly_under_1 = sum(price < 1 for price in per_share) >= 0.8 * len(per_share)
        too_small_to_file = sum(p.filed_value for p in report.positions) < _FILING_THRESHOLD_USD
        if by_rule == 1 and mostly_under_1 and (too_small_to_file or len(per_share) >= 20):
            return 1000, "values per share, which would nearly all be under $1 in dollars"
        if by_rule == 1000 and median(per_share) > 3:
            return 1, "values per share, which would mostly be over $3,000 in thousands"
    return by_rule, "the filing date" if report.filed_on else "the present rule, since the file has no date"


def _xml(body: bytes) -> etree._Element:
    text = decode(body).strip()
    if not text.startswith("<") or re.match(r"<(?:table|page|html|!doctype html)", text, re.I):
        raise InputError("the 13F is not XML (filings before mid-2013 are free text, which is not read)")
    if "<!DOCTYPE" in text:
        raise InputError("the 13F declares a document type, which no real one does")
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True)
    try:
        return etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"broken XML: {one_line(error.msg, 120)}") from None


def _text(element: etree._Element, name: str) -> str:
    return " ".join((element.findtext(".//{*}" + name) or "").split())


def _position(row: etree._Element, number: int) -> Position:
    place, cusip = f"holding {number}", _text(row, "cusip").upper()
    if not re.fullmatch(r"[0-9A-Z*@#]{6,9}", cusip):
        raise InputError(f"{place}: {cusip[:20]!r} is not a CUSIP")
    return Position(
        cusip=cusip.zfill(9),  # a spreadsheet took the leading zeros
        issuer=_text(row, "nameOfIssuer"),
        title=_text(row, "titleOfClass"),
        filed_value=_number(_text(row, "value"), place),
        shares=_number(_text(row, "sshPrnamt"), place),
        is_principal=_text(row, "sshPrnamtType").upper() == "PRN",
        put_call=_text(row, "putCall").capitalize() or None,
    )


def _number(text: str, place: str) -> float:
    if not re.fullmatch(r"(?:\d{1,18}|\d{1,3}(?:,\d{3}){1,5})(?:\.\d{1,9})?", text):
        raise InputError(f"{place}: {text[:20]!r} is not an amount")
    return float(text.replace(",", "")) if "." in text else int(text.replace(",", ""))


def _date(text: str) -> date | None:
    try:
        return datetime.strptime(text, "%m-%d-%Y").date() if text else None
    except ValueError:
        raise InputError(f"the cover: {text[:20]!r} is not a date") from None
