import pytest

from finbench.core.errors import InputError
from finbench.data_fetch.documents.markup import decode, to_lines
from tests.support.made_up import PROSE, html


def table(*rows):
    cells = ("".join(cell if cell.startswith("<td") else f"<td>{cell}</td>" for cell in row) for row in rows)
    return to_lines("<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>")


def test_a_figure_spread_over_cells_is_one_figure_and_a_blank_keeps_its_column():
    assert table(
        ["", "<td colspan=3>2025</td>", "", "<td colspan=3>2024</td>"],
        ["Net loss", "$", "(1,234", ")", "", "$", "567", ""],
        ["Impairment", "", "", "", "", "", "89", ""],
        ["Margin", "", "4.5", "%", "", "", "(2.0", ")%"],
    ) == ["| 2025 | 2024", "Net loss | $(1,234) | $567", "Impairment | | 89", "Margin | 4.5% | (2.0)%"]


def test_a_cell_that_spans_rows_does_not_shift_the_row_below():
    assert table(["<td rowspan=2>Sales</td>", "US", "10"], ["Europe", "20"]) == ["Sales | US | 10", "| Europe | 20"]


def test_a_table_used_for_layout_keeps_its_paragraphs():
    inner = "<table><tr><td>Sales</td><td>10</td></tr><tr><td>Costs</td><td>7</td></tr></table>"
    assert table([f"<p>First.</p><p>Second.</p>{inner}"], ["•", "Third point"]) == [
        "First.",
        "Second.",
        "Sales | 10",
        "Costs | 7",
        "• Third point",
    ]


@pytest.mark.parametrize(
    ("markup", "line"),
    [
        ("<span>Rev</span><span>enue</span>&nbsp;rose", "Revenue rose"),
        ("EPS of 5.2<sup>1</sup> on the 4<sup>th</sup>", "EPS of 5.2[1] on the 4th"),
        ("EPS of 5.2<font style='position:relative;top:-3pt'>1</font>", "EPS of 5.2[1]"),
        ("<ix:header>false 0001</ix:header><span style='DISPLAY: none'>x<b>y</b>z</span>Shown", "Shown"),
        ("Management&#146;s view", "Management’s view"),
        ("red \x1b[31m\u202ealert", "red [31malert"),
        ("<font>" * 1000 + "Deep", "Deep"),
        ("</p></body></html><p>After the end", "After the end"),
    ],
)
def test_inline_text(markup, line):
    assert to_lines(f"<p>{markup}</p>") == [line]


def test_page_furniture_goes_and_the_sentence_that_it_broke_is_mended():
    pages = [part for n in range(4) for part in (PROSE, f"Widget | 2025 Form 10-K | {n}", "Table of Contents")]
    lines = to_lines(html(*pages, PROSE[:71], "- 12 -", PROSE[72:]))
    assert lines == [PROSE] * 5


def test_a_column_of_small_figures_is_not_taken_for_page_numbers():
    assert to_lines(html("Stores", "12", "15")) == ["Stores", "12", "15"]


def test_typewritten_prose_is_unwrapped_and_its_tables_keep_their_spacing():
    text = (
        f"{PROSE[:58]}\n{PROSE[59:109]}\n\n<TABLE>\nSales      10     12\n-----\nCosts       7      8\n</TABLE>\n<PAGE>"
    )
    assert to_lines(text)[1:] == ["Sales      10     12", "Costs       7      8"]


@pytest.mark.parametrize(
    "raw",
    [
        "9–10 café".encode("utf-8-sig"),
        "9–10 café".encode("cp1252"),
        "9–10 café".encode("utf-16"),
        "9–10 café".encode().decode("latin-1").encode(),
    ],
)
def test_encodings(raw):
    assert decode(raw) == "9–10 café"


@pytest.mark.parametrize("opening", ["<div>", "<table><tr><td>"])
def test_absurd_nesting_is_refused(opening):
    with pytest.raises(InputError, match="nested more than"):
        to_lines(opening * 6000)
