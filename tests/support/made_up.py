"""Small invented filings and pages, in the shapes that the real ones have."""

import io
import json
import zipfile

PROSE = (
    "Net sales rose 12% to $480 million as customers replaced older widgets, while freight costs eased and the new "
    "plant reached its planned output. We expect that cash from operations will cover our needs for the next twelve "
    "months, although demand in Europe remains uncertain."
)
RESULTS = (
    "<p>Exhibit 99.1</p><p>Widget Reports Third Quarter Results</p>"
    "<p>Widget today reported net income of $12.5 million, or $0.42 per diluted share, for the quarter. Net income "
    f"was $9.0 million a year ago.</p><p>{PROSE}</p>"
)
DELIVERIES = f"<p>Widget Third Quarter Deliveries</p><p>We shipped 41,000 widgets. Net income comes later.</p>{PROSE}"
NOTICE = "<p>FORM 8-K</p><p>Item 2.02 Results of Operations</p><p>The release is attached as Exhibit 99.1.</p>"
MDNA_TITLE = "Management’s Discussion and Analysis of Financial Condition and Results of Operations"
MARKET_RISK = "Item 7A. Quantitative and Qualitative Disclosures About Market Risk"
STUB = "The information required by this item is incorporated by reference to the Annual Report to Shareholders."


def html(*paragraphs):
    return "<html><body>" + "\n".join(p if p.startswith("<") else f"<p>{p}</p>" for p in paragraphs) + "</body></html>"


def ten_k(*item_7, heading=f"Item 7. {MDNA_TITLE}", after=()):
    rows = [("Item 6.", "[Reserved]", 20), ("Item 7.", MDNA_TITLE, 21), ("Item 8.", "Financial Statements", 30)]
    contents = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    front = ["FORM 10-K", f"<table>{contents}</table>", "Item 1. Business", "We make widgets.", "Item 6. [Reserved]"]
    return html(*front, heading, *item_7, MARKET_RISK, "Rates may rise.", "Item 8. Financial Statements", *after)


def annual_report():
    contents = ["Management’s Discussion and Analysis", "Consolidated Statements of Income", "Dear owners:", PROSE]
    discussion = ["Management’s Discussion and Analysis", "Overview", *[PROSE] * 12, "That is the outlook."]
    return html(*contents, *discussion, "Report of Independent Registered Public Accounting Firm", PROSE)


def submission(form, *documents, accepted="20250603163000", filed=None, items=(), accession="0000000001-25-000001"):
    header = [
        f"<SEC-DOCUMENT>{accession}.txt\n<SEC-HEADER>{accession}.hdr.sgml",
        f"<ACCEPTANCE-DATETIME>{accepted}\nACCESSION NUMBER:\t\t{accession}\nCONFORMED SUBMISSION TYPE:\t{form}",
        *(f"ITEM INFORMATION:\t\t{item}" for item in items),
        f"FILED AS OF DATE:\t\t{filed or accepted[:8]}\n\tCOMPANY CONFORMED NAME:\t\t\tWidget Inc.\n</SEC-HEADER>",
    ]
    parts = [f"<DOCUMENT>\n<TYPE>{kind}\n<TEXT>\n{body}\n</TEXT>\n</DOCUMENT>" for kind, body in documents]
    return "\n".join([*header, *parts, "</SEC-DOCUMENT>\n"]).encode()


def eight_k(*exhibits, notice=NOTICE, **header):
    header.setdefault("items", ["Results of Operations and Financial Condition"])
    return submission("8-K", ("8-K", notice), *(exhibits or [("EX-99.1", RESULTS)]), **header)


def thirteen_f(period, rows, amendment=None, **header):
    """Rows are (cusip, value, shares), then optionally Put, Call or PRN."""
    form = "13F-HR/A" if amendment else "13F-HR"
    cover = (
        f"<XML>\n<edgarSubmission xmlns='urn:cover'><submissionType>{form}</submissionType><coverPage>"
        f"<reportCalendarOrQuarter>{period[5:]}-{period[:4]}</reportCalendarOrQuarter>"
        f"<amendmentType>{amendment or ''}</amendmentType><filingManager><name>Heron Capital</name></filingManager>"
        f"</coverPage><tableEntryTotal>{len(rows)}</tableEntryTotal>"
        f"<tableValueTotal>{sum(row[1] for row in rows)}</tableValueTotal></edgarSubmission>\n</XML>"
    )
    table = "".join(
        f"<n:infoTable><n:nameOfIssuer>FIRM{cusip[:3]} INC</n:nameOfIssuer><n:titleOfClass>COM</n:titleOfClass>"
        f"<n:cusip>{cusip}</n:cusip><n:value>{value}</n:value><n:shrsOrPrnAmt><n:sshPrnamt>{shares}</n:sshPrnamt>"
        f"<n:sshPrnamtType>{'PRN' if kind == ['PRN'] else 'SH'}</n:sshPrnamtType></n:shrsOrPrnAmt>"
        f"{f'<n:putCall>{kind[0]}</n:putCall>' if kind and kind != ['PRN'] else ''}</n:infoTable>"
        for cusip, value, shares, *kind in rows
    )
    table = f"<XML>\n<?xml version='1.0'?><n:informationTable xmlns:n='urn:table'>{table}</n:informationTable>\n</XML>"
    return submission(form, (form, cover), ("INFORMATION TABLE", table), **header)


def fed_statement(day, release="For release at 2:00 p.m. EDT", title="Federal Reserve issues FOMC statement"):
    heading = f'<p class="article__time">{day}</p><h3 class="title">{title}</h3><p class="releaseTime">{release}</p>'
    body = f"<p>{PROSE}</p><p>For media inquiries, please call.</p>"
    article = (
        f'<div id="article"><div class="heading col">{heading}<ul><li>Share</li></ul></div><div>{body}</div></div>'
    )
    return html("Federal Reserve Board", article).encode()


def fed_minutes():
    opening = "A joint meeting of the Federal Open Market Committee was held."
    return html("Federal Reserve Board", f'<div id="article"><p>{opening}</p><p>{PROSE}</p></div>').encode()


def fed_calendar(*meetings):
    """Meetings are (yyyymmdd, the day that the minutes were released)."""
    rows = (
        '<div class="row fomc-meeting" "><div class="fomc-meeting__date">1</div>'
        f'<div><strong>Statement:</strong><a href="/newsevents/pressreleases/monetary{day}a.htm">HTML</a>'
        f'<a href="/newsevents/pressreleases/monetary{day}a1.htm">Implementation Note</a></div>'
        f'<div><strong>Projection Materials</strong><a href="/monetarypolicy/fomcprojtabl{day}.htm">HTML</a></div>'
        f'<div><strong>Minutes:</strong><a href="/monetarypolicy/fomcminutes{day}.htm">HTML</a> (Released {released})'
        "</div></div>"
        for day, released in meetings
    )
    return html("Federal Reserve Board", *rows).encode()


def zipped(content, name="data.csv"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


def klines(first_ms, count, step_minutes=1, unit=1, skip=()):
    stamps = ((n, (first_ms + n * step_minutes * 60_000) * unit) for n in range(count) if n not in skip)
    return "".join(f"{at},{100 + n},{102 + n},{99 + n},{101 + n},2,{at + 1},200,7,1,100,0\n" for n, at in stamps)


def yahoo_chart(closes):
    """`closes` is a Series of adjusted closes by day. Bars are stamped at the open, as Yahoo's are."""
    stamps = [int(day.tz_localize("America/New_York").timestamp()) + 34_200 for day in closes.index]
    period = {"timezone": "EDT", "start": stamps[-1], "end": stamps[-1] + 23_400, "gmtoffset": -14_400}
    meta = {
        "currency": "USD",
        "instrumentType": "EQUITY",
        "exchangeTimezoneName": "America/New_York",
        "regularMarketTime": stamps[-1],
        "priceHint": 2,
        "currentTradingPeriod": dict.fromkeys(["pre", "regular", "post"], period),
        "validRanges": ["1d", "max"],
    }
    adjusted = [None if close != close else close for close in closes]
    quote = {name: [close and close * 1.01 for close in adjusted] for name in ("open", "high", "low", "close")}
    indicators = {"quote": [quote | {"volume": [1000] * len(stamps)}], "adjclose": [{"adjclose": adjusted}]}
    result = {"meta": meta, "timestamp": stamps, "indicators": indicators}
    return json.dumps({"chart": {"result": [result], "error": None}}).encode()
