"""The start and end of each recorded filing and Fed page."""

import pytest

from finbench.data_fetch.documents.extract import extract_file


def parsed(real_data, pattern):
    (path,) = real_data.glob(pattern + "*")
    return extract_file(path)


@pytest.mark.parametrize(
    ("name", "source", "quarterly", "start", "end"),
    [
        ("aapl", "EX-99.1", True, "Apple reports fourth", "adjustments to net income."),
        ("abvc", "EX-99.1", True, "ABVC BioPharma Announces", "ambrivis.com"),
        ("adbe", "EX-99.1", True, "Investor Relations", "as detailed above."),
        ("asta", "EX-99.1", True, "[Asta Funding", "###"),
        ("cost", "EX-99.1", True, "Press Release\nCOSTCO", "| $14,161 | $9,906"),
        ("cvx", "item 2.02", False, "Item 2.02", "forward-looking statements."),
        ("horizon", "main document", True, "CONTACTS", "0.05%"),
        ("mmm", "EX-99.1", False, "3M Board", "solventum.com"),
        ("msft", "EX-99.1", True, "Microsoft Cloud", "monitor our business."),
        ("nvda", "EX-99.1", True, "NVIDIA Announces", "| $4,200"),
        ("pep", "EX-99.1", True, "PepsiCo Reports", "or otherwise."),
        ("pfe", "EX-99", True, "g\nPfizer Reports", "in certain markets."),
        ("tsla", "EX-99.1", False, "Tesla Third Quarter", "September 30, 2025."),
    ],
)
def test_releases(real_data, name, source, quarterly, start, end):
    release = parsed(real_data, f"edgar_raw/8k/{name}")
    assert (release["source"], release["quarterly_results"]) == (source, quarterly)
    assert release["text"].startswith(start) and release["text"].endswith(end)


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("aegon", "Introduction", "regulatory bodies."),
        ("amzn", "Forward-Looking Statements", "are concluded."),
        ("carbo", "Executive Level Overview", "Consolidated Financial Statements."),
        ("ford", "OVERVIEW", "not expected to be material."),
        ("forward", "The following discussion", "$1,288,000."),
        ("nflx", "This section of this Form 10-K", "herein by reference."),
        ("nvda", "The following discussion", "accounting pronouncements."),
    ],
)
def test_annual_reports(real_data, name, start, end):
    report = parsed(real_data, f"edgar_raw/annual/{name}")
    heading, text = report["text"].split("\n", 1)
    assert heading.lower().startswith(("item 7", "item 5")) and not report["by_reference"]
    assert text.startswith(start) and text.endswith(end) and "(Continued)" not in text


@pytest.mark.parametrize("name", ["ibm", "loncor", "medicis"])
def test_stubs(real_data, name):
    report = parsed(real_data, f"edgar_raw/annual/{name}")
    assert (report["by_reference"], report["text"]) == (True, "")


@pytest.mark.parametrize(
    ("name", "rows", "total_usd"),
    [
        ("amazon", 8, 3_326_654_000),
        ("lts", 14, 454_926_000),
        ("metlife", 6, 11_019_796),
        ("pershing_2021Q4_amendment", 1, 202_421_000),
        ("pershing_2022Q3", 6, 7_877_045_000),
        ("pershing_2022Q4", 6, 8_784_004_892),
        ("scion_2023Q3", 13, 98_976_144),
    ],
)
def test_holdings_add_up_to_their_covers(real_data, name, rows, total_usd):
    holdings = parsed(real_data, f"edgar_raw/13f/{name}")["holdings"]
    assert (len(holdings), sum(row["value_usd"] for row in holdings)) == (rows, total_usd)


@pytest.mark.parametrize(
    ("name", "form", "published_at", "start", "end"),
    [
        ("monetary20081216b", "FOMC statement", "2008-12-16", "The Federal Open", "1/4 percent."),
        ("monetary20200315a", "FOMC statement", "2020-03-15T17:00:00-04:00", "The coronavirus", "Board's website."),
        ("monetary20250917a", "FOMC statement", "2025-09-17T14:00:00-04:00", "Recent indicators", "at this meeting."),
        ("monetary20260617a", "FOMC statement", "2026-06-17T14:00:00-04:00", "The Federal Open", "price stability."),
        ("monetary20250822a", "Federal Reserve announcement", "2025-08-22T10:00:00-04:00", "The Fed", "the review."),
        ("fomcminutes20081216", "FOMC minutes", None, "A meeting of", "nominal interest rates."),
        (
            "fomcminutes20251210",
            "FOMC minutes",
            None,
            "Minutes of the Federal Open Market Committee\nDecember 9–10",
            "unchanged.",
        ),
        ("fomcminutes20260617", "FOMC minutes", None, "Minutes of", "session only."),
    ],
)
def test_fed_pages(real_data, name, form, published_at, start, end):
    page = parsed(real_data, f"wire/fed/{name}")
    assert (page["form"], page["published_at"]) == (form, published_at)
    assert page["text"].startswith(start) and page["text"].endswith(end)


def test_the_calendar_dates_minutes_by_their_release(real_data):
    released = {row["path"][-12:-4]: row["released_on"] for row in parsed(real_data, "wire/fed/fomccal")["documents"]}
    assert (len(released), released["20241107"], released["20251210"]) == (89, "2024-11-26", "2025-12-30")
