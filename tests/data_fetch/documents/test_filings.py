import gzip
import io

import pytest

from finbench.core.errors import InputError
from finbench.data_fetch.documents import submission as envelope
from finbench.data_fetch.documents.extract import extract, extract_file
from tests.support.made_up import (
    DELIVERIES,
    MARKET_RISK,
    MDNA_TITLE,
    NOTICE,
    PROSE,
    RESULTS,
    STUB,
    annual_report,
    eight_k,
    html,
    submission,
    ten_k,
    thirteen_f,
)


def parsed(raw):
    return extract(io.BytesIO(raw if isinstance(raw, bytes) else raw.encode()))


@pytest.mark.parametrize(
    ("accepted", "filed", "published_at"),
    [
        ("20250603163000", "20250603", "2025-06-03T16:30:00-04:00"),
        ("20230210175500", "20230213", "2023-02-13T06:00:00-05:00"),
        ("20200730204400", "20200730", "2020-07-30T20:44:00-04:00"),
        ("20010504000000", "20010504", "2001-05-04"),
    ],
)
def test_when_a_filing_became_public(accepted, filed, published_at):
    assert parsed(eight_k(accepted=accepted, filed=filed))["published_at"] == published_at


@pytest.mark.parametrize("kind", ["EX-99", "EX-99.01", "EX-99.(A)", "EX-99.4(A)"])
def test_any_spelling_of_exhibit_99(kind):
    release = parsed(eight_k(("EX-10.1", RESULTS.replace("Widget", "Contract")), (kind, RESULTS)))
    assert (release["source"], release["quarterly_results"]) == (kind, True)
    assert release["text"].startswith("Widget Reports")


def test_the_exhibit_that_the_item_names_wins_over_the_first():
    exhibits = ("EX-99.1", RESULTS.replace("Widget", "Partner")), ("EX-99.2", RESULTS)
    assert parsed(eight_k(*exhibits, notice=NOTICE.replace("99.1", "99.2")))["source"] == "EX-99.2"


def test_results_win_over_other_news_and_over_slides():
    exhibits = ("EX-99.1", DELIVERIES), ("EX-99.2", f"<p>Presentation</p>{RESULTS}"), ("EX-99.3", RESULTS)
    assert parsed(eight_k(*exhibits, notice="<p>Item 2.02 See the exhibits.</p>"))["source"] == "EX-99.3"


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (eight_k(("EX-99.1", DELIVERIES)), "gives no profit or loss"),
        (eight_k(("EX-99.1", RESULTS.replace("Reports", "Announces Preliminary"))), "preliminary figures or guidance"),
        (eight_k(("EX-99.1", f"<p>Edited transcript</p>{RESULTS}")), "a transcript of the call"),
        (eight_k(items=["Other Events"]), "no item 2.02"),
        (eight_k(("EX-99.1", "<PDF>\nbegin 644 release.pdf")), "the release is not in the filing as text"),
    ],
)
def test_what_is_not_quarterly_results_is_marked(raw, reason):
    release = parsed(raw)
    assert (release["quarterly_results"], release["reason"]) == (False, reason)


def test_a_release_that_follows_the_signatures():
    raw = submission("8-K", ("8-K", f"{NOTICE}<p>SIGNATURES</p><p>A. Byron</p>{RESULTS}{PROSE}"))
    release = parsed(raw)
    assert release["items"] == ["2.02"]
    assert release["text"].startswith("Widget Reports")


@pytest.mark.parametrize(
    "heading",
    [
        f"ITEM 7:{MDNA_TITLE.upper()}",
        f"Item&nbsp;7 — {MDNA_TITLE.replace('’', '')}",
        f"<table><tr><td>Item 7.</td><td></td><td>{MDNA_TITLE}</td></tr></table>",
        f"<p>Item 7.</p><p>{MDNA_TITLE}</p>",
        f"PART II, Item 7. Combined {MDNA_TITLE} (MD&amp;A)",
        f"Items 7 and 7A. {MDNA_TITLE} and Quantitative and Qualitative Disclosures About Market Risk",
        f"<p><b>It</b><b>em 7.</b> {MDNA_TITLE}. The discussion follows.</p>",
        f"Item No. 07 • “{MDNA_TITLE}”",
        "ITEM 7. M ANAGEMENT’S DISCUSSION AND ANALYSIS",
        "Item 7. Trustee’s discussion and analysis of earnings",
        "Item 7. MD&amp;A",
        f"Items 6, 7 and 7A. {MDNA_TITLE}",
    ],
)
def test_item_7_under_any_heading(heading):
    report = parsed(ten_k("First.", PROSE, PROSE, "Last.", heading=heading))
    assert report["text"].endswith(f"\nFirst.\n{PROSE}\n{PROSE}\nLast.")
    assert len(report["text"]) < 2 * len(PROSE) + 220
    assert not report["by_reference"]


@pytest.mark.parametrize("heading", [f"7. {MDNA_TITLE}", f"ITEM VII. {MDNA_TITLE}", f"{MDNA_TITLE} (Item 7)"])
def test_an_oddly_numbered_section_is_found_by_its_title(heading):
    report = parsed(ten_k(*[PROSE] * 12, "Last.", heading=heading))
    assert report["text"].split("\n") == [heading, *[PROSE] * 12, "Last."]


@pytest.mark.parametrize(
    "heading",
    [
        "Item 7-A. Market Risk",
        "Item 7A. Not applicable.",
        "Item 7A. Quantitative information on rates",
        "7A. Quantitative and Qualitative Disclosures About Market Risk",
        "7A.</p><p>QUANTITATIVE AND QUALITATIVE DISCLOSURES ABOUT MARKET RISK.",
        f"{MARKET_RISK} 29",
        f"{MARKET_RISK} 29</p><p>Bonds | 12",
        f"{MARKET_RISK} 29</p><p>{PROSE * 3}</p><p>{MARKET_RISK} (continued)",
    ],
)
def test_item_7a_under_any_heading(heading):
    assert parsed(ten_k(PROSE, PROSE, "Last.").replace(MARKET_RISK, heading))["text"].endswith("\nLast.")


def test_item_5_ends_at_a_bare_6_but_not_at_a_numbered_list():
    inside = [PROSE, "6. Management estimates", "6. Directors", PROSE, "Last."]
    after = ["6. Directors, Senior Management and Employees", PROSE, "Item 7. Major Shareholders"]
    raw = html("FORM 20-F", "Item 5. Operating and Financial Review", *inside, *after)
    assert parsed(raw)["text"].split("\n")[1:] == inside


def test_item_5_passes_over_mentions_of_later_items():
    inside = ["Item 6. Directors—B. Compensation", "Item 7. Major Shareholders and Related Party Transactions"]
    after = ["Item 6. Directors, executive officers and employees", PROSE, "Item 7. Major Shareholders"]
    raw = html("FORM 20-F", "Item 5. Operational and Financial Overview", PROSE, *inside, PROSE, "Last.", *after)
    assert parsed(raw)["text"].split("\n")[1:] == [PROSE, *inside, PROSE, "Last."]


@pytest.mark.parametrize(
    "raw", ['{"hits": [{"form": "8-K"}]}', "<html><title>EDGAR Filing Documents for 1</title><p>Form 8-K</p>Item 2.02"]
)
def test_a_list_of_documents_is_not_taken_for_a_filing(raw):
    with pytest.raises(InputError, match="lists filings"):
        parsed(raw)


def test_cross_references_neither_open_nor_close_the_section():
    inside = [
        "Item 8. Financial Statements and Supplementary Data contains more.",
        "Item 7A, “Quantitative Risk,” too.",
        "Item 8 - Financial Statements - Notes to the Statements describes the debt.",
        "Item 6. Selected Financial Data has a table.",
        "Item 8. Financial Statements",
    ]
    raw = ten_k(PROSE, *inside, PROSE, "Last.").replace("We make widgets.", f"Item 7. {MDNA_TITLE}</p><p>{PROSE}")
    assert parsed(raw)["text"].split("\n")[1:] == [PROSE, *inside, PROSE, "Last."]


def test_running_heads_neither_restart_the_section_nor_stay_in_it():
    raw = ten_k("First.", PROSE, f"Item 7. {MDNA_TITLE} (Continued)", PROSE, "PART II", "Item 7, 7A", "Last.")
    assert parsed(raw)["text"].split("\n")[1:] == ["First.", PROSE, PROSE, "Last."]


@pytest.mark.parametrize("stub", [[STUB], ["See pages 20 to 45."], [STUB, *["Forecasts may prove wrong. " * 50] * 3]])
def test_a_stub_is_never_the_text(stub):
    report = parsed(ten_k(*stub))
    assert (report["text"], report["by_reference"]) == ("", True)


def test_a_full_section_may_incorporate_last_years_comparison():
    pointer = "Management's discussion of 2023 compared with 2022 is incorporated by reference to our annual report."
    assert not parsed(ten_k(pointer, *[PROSE] * 12))["by_reference"]


@pytest.mark.parametrize(
    ("raw", "source"),
    [
        (submission("10-K", ("10-K", ten_k(STUB)), ("EX-13", annual_report())), "EX-13"),
        (ten_k("Reference is made to the Financial Section.", after=[annual_report()[12:-14]]), "later pages"),
        (html("FORM 10-K", annual_report()[12:-14], f"Item 7. {MDNA_TITLE} Pages 4-20"), "titled section"),
        (
            submission(
                "20-F",
                ("20-F", html("Item 5. Operating and Financial Review", "See Exhibit 15.2.", "Item 6. Directors")),
                ("EX-15.1", annual_report().replace("Overview", "Last year")),
                ("EX-15.2", annual_report()),
            ),
            "EX-15.2",
        ),
    ],
)
def test_a_section_that_stands_elsewhere_is_followed(raw, source):
    report = parsed(raw)
    assert report["source"] == source
    assert report["text"].split("\n")[1:] == ["Overview", *[PROSE] * 12, "That is the outlook."]


def test_a_contents_page_alone_and_a_cut_off_report_are_refused():
    whole = ten_k(*[PROSE] * 20)
    for raw in (whole[: whole.index("Item 1.")], whole[: whole.rindex(PROSE)]):
        with pytest.raises(InputError, match="Item 7"):
            parsed(raw)


BOOK = [("001234567", 5000, 100_000), ("00123456a", 8000, 100_000), ("222222222", 900, 10_000)]


@pytest.mark.parametrize(
    ("filed", "scale", "filed_in"),
    [
        ("20221114", 1, "thousands"),
        ("20230214", 1000, "dollars"),
        ("20230214", 1, "thousands"),
        ("20221114", 1000, "dollars"),
    ],
)
def test_13f_values_are_dollars_whichever_unit_was_filed(filed, scale, filed_in):
    rows = [(cusip, value * scale, shares) for cusip, value, shares in BOOK]
    report = parsed(thirteen_f("2022-09-30", rows, accepted=filed + "120000"))
    assert report["filed_in"] == filed_in
    assert [(row["cusip"], row["value_usd"]) for row in report["holdings"][:2]] == [
        ("001234567", 5e6),
        ("00123456A", 8e6),
    ]


def test_penny_stocks_bonds_and_options_do_not_change_the_unit():
    rows = [("111111111", 400_000, 10**6), ("222222222", 900, 1000, "PRN"), ("333333333", 50, 100, "Put")]
    report = parsed(thirteen_f("2024-03-31", rows))
    assert [(row["value_usd"], row["sh_prn_type"], row["put_call"]) for row in report["holdings"]] == [
        (400_000, "SH", None),
        (900, "PRN", None),
        (50, "SH", "Put"),
    ]


def test_a_13f_that_disagrees_with_its_cover_says_so():
    raw = thirteen_f("2024-03-31", BOOK).replace(b"<tableEntryTotal>3", b"<tableEntryTotal>4")
    assert parsed(raw)["warnings"] == ["the cover counts 4 rows and the file holds 3"]


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: raw.decode().encode("utf-8-sig"),
        lambda raw: raw.decode().encode("utf-16"),
        lambda raw: raw.decode().encode("cp1252"),
    ],
)
@pytest.mark.parametrize("raw", [eight_k(), ten_k(PROSE, PROSE).encode(), thirteen_f("2024-03-31", BOOK)], ids=range(3))
def test_a_filing_reads_the_same_however_it_was_saved(tmp_path, raw, save):
    (path := tmp_path / "filing").write_bytes(save(raw))
    assert extract_file(path) == parsed(raw)


def test_tags_that_straddle_a_read_are_found(monkeypatch):
    expected = parsed(eight_k())
    monkeypatch.setattr(envelope, "_CHUNK", 7)
    assert parsed(eight_k()) == expected


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "not an EDGAR submission"),
        (eight_k()[:-60], "cut short"),
        (gzip.compress(eight_k())[:-20], "gzip file is damaged"),
        (submission("10-Q", ("10-Q", "text")), "form 10-Q is not read"),
        (submission("13F-HR", ("13F-HR", "NAME OF ISSUER   CUSIP")), "not XML"),
        (thirteen_f("2024-03-31", BOOK).replace(b">8000<", b">n/a<"), "holding 2: 'n/a' is not an amount"),
        (thirteen_f("2024-03-31", BOOK).replace(b"<?xml version='1.0'?>", b"<!DOCTYPE x>"), "document type"),
    ],
    ids=range(7),
)
def test_a_bad_file_gets_one_line_with_its_name(tmp_path, raw, cause):
    (path := tmp_path / "filing.txt").write_bytes(raw)
    with pytest.raises(InputError, match=f"filing.txt: .*{cause}"):
        extract_file(path)


def test_the_sections_own_contents_do_not_close_it():
    assert parsed(ten_k("Overview 22", f"{MARKET_RISK} 29", PROSE, PROSE, "Last."))["text"].endswith("Last.")


def test_an_exhibit_saved_on_its_own():
    assert parsed(RESULTS + "<p>See our Form 10-K.</p>")["text"].startswith("Widget Reports")
    wrapped = f"<DOCUMENT>\n<TYPE>EX-13\n<TEXT>\n{annual_report()}\n</TEXT>\n</DOCUMENT>"
    assert parsed(wrapped)["text"].endswith("That is the outlook.")
