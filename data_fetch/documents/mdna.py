"""Management's discussion and analysis: Item 7 of a 10-K, Item 5 of a 20-F."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from finbench.data_fetch.documents import headings
from finbench.data_fetch.documents.headings import Heading, Outline
from finbench.data_fetch.documents.markup import decode, to_lines
from finbench.data_fetch.documents.pages import without
from finbench.data_fetch.documents.submission import Submission

ANNUAL_FORMS = frozenset({"10-K", "10-K405", "10-KT", "20-F"})

_SHORTEST = 400
_STUB = 2_500  # characters: a pointer is a sentence or a few
_PADDED_STUB = 10_000  # a pointer, then a disclaimer about forecasts
_SHORTEST_ELSEWHERE = 3_000
_PARAGRAPH = 200
_HEADINGS_AHEAD = 500  # a running head counts on every page

_POINTER = re.compile(
    r"incorporated\b[^.]{0,60}\breference"
    r"|\b(?:refer(?:ence is made)? to|see|appears?|set forth|included|contained|found|presented|filed as)\b.{0,250}?"
    r"(?:annual report|exhibit|\bpages? [A-Z-]{0,3}\d|financial (?:section|supplement|review)"
    r"|appendix|separate section)",
    re.I,
)
_ITEM_IS_ELSEWHERE = re.compile(
    r"(?:information|response)[^.]{0,60}(?:this item|item [57])|management.{0,3} discussion|MD&A", re.I
)
_INCORPORATED = re.compile(r"incorporated\b[^.]{0,60}\breference", re.I)
_PRIOR_YEAR = re.compile(r"compar|prior|previous|year-(?:to|over)-year", re.I)
_EXHIBIT = re.compile(r"exhibits? (13|15|99)(?:\.(\d{1,2}))?", re.I)


@dataclass(frozen=True, slots=True)
class Mdna:
    text: str
    """Empty when the section could not be had."""
    by_reference: bool
    source: str | None
    missing: str | None = None
    """Why the text is empty."""


def parse_mdna(submission: Submission, form: str, lines: list[str] | None = None) -> Mdna:
    """`lines` is the main document, if the caller has read it already."""
    lines = lines or to_lines(decode(submission.documents[0].body))
    outline = headings.FORM_20F if form.startswith("20-F") else headings.FORM_10K
    start, end = max(_item_spans(lines, outline), key=lambda span: _size(lines[slice(*span)]), default=(0, 0))
    item = _clean(lines[start:end], outline)
    body = " ".join(item[1:] if len(item[0]) < 130 else item) if item else ""
    if _is_stub(body):
        for source, other, whole in _places(submission, body, lines[end:]):
            if section := _titled_section(other, outline, may_run_to_end=whole):
                return Mdna("\n".join(section), True, source)
        return Mdna("", True, None, f"{outline.item} is incorporated by reference from a document that is not at hand")
    if len(body) >= _SHORTEST and not _is_contents(item):
        return Mdna("\n".join(item), False, outline.item)
    # Some filers keep their own order, and give the item numbers in an index alone.
    if section := _titled_section(lines, outline, own_order=True):
        return Mdna("\n".join(section), False, "titled section")
    return Mdna("", False, None, f"{outline.item} is empty or only listed" if item else f"no complete {outline.item}")


def parse_annual_exhibit(lines: list[str]) -> Mdna:
    """An annual report to shareholders, saved without the 10-K that it belongs to."""
    section = _titled_section(lines, headings.FORM_10K, may_run_to_end=True)
    return Mdna("\n".join(section), False, "titled section", None if section else "no discussion and analysis")


def _item_spans(lines: list[str], outline: Outline) -> Iterator[tuple[int, int]]:
    """Each stretch from the item's heading to a later item's. A heading repeated on every page opens only one."""
    start, passed_earlier_item = None, False
    found = outline.headings(lines)
    offsets = list(accumulate(map(len, lines), initial=0))
    for index, (at, _, role, continues) in enumerate(found):
        if role == "start" and (start is None or (passed_earlier_item and not continues)):
            start, passed_earlier_item = at, False
        elif role == "before":
            passed_earlier_item = True
        elif role == "after" and start is not None:
            if _is_in_own_contents(lines, offsets, start, found[index : index + _HEADINGS_AHEAD]):
                continue
            yield start, at
            start = None


def _is_in_own_contents(lines: list[str], offsets: list[int], start: int, ahead: list[Heading]) -> bool:
    """A section may list the next item with its page. But a real heading, too, can have a page's number stuck to it."""
    heading, *later = ahead
    at = heading.at
    if not headings.ends_in_page_number(lines[at]) or headings.ends_in_page_number(lines[start]):
        return False
    plain = next((h for h in later if h.role == "after" and not headings.ends_in_page_number(lines[h.at])), None)
    if plain and plain.number == heading.number and not plain.continues:
        return True
    is_listed = any(map(headings.ends_in_page_number, [lines[at - 1], *lines[at + 1 : at + 2]]))
    # A list of contents stands nearer the section's start than its end.
    return is_listed and offsets[at] - offsets[start] < offsets[plain.at if plain else -1] - offsets[at]


def _size(section: list[str]) -> int:
    return 0 if _is_contents(section) else sum(map(len, section))


def _is_contents(section: list[str]) -> bool:
    listed = sum(1 for line in section if headings.ends_in_page_number(line))
    return 2 * listed >= len(section) and all(len(line) < _PARAGRAPH for line in section)


def _is_stub(body: str) -> bool:
    if len(body) < _STUB:
        own_figures = len(re.findall(r"\$ ?\d|\d%", body)) >= 3
        return bool(_POINTER.search(body)) and not own_figures
    # A full section, too, may incorporate by reference last year's comparison.
    return len(body) < _PADDED_STUB and any(
        _INCORPORATED.search(sentence) and _ITEM_IS_ELSEWHERE.search(sentence) and not _PRIOR_YEAR.search(sentence)
        for sentence in re.split(r"(?<=[a-z)”\"])\. ", body[:1500])
    )


def _places(submission: Submission, stub: str, rest: list[str]) -> Iterator[tuple[str, list[str], bool]]:
    """Where a pointer may lead: the exhibit that it names, the annual report to shareholders, or the back pages."""
    named = [
        exhibit
        for number, part in dict.fromkeys(_EXHIBIT.findall(stub))
        for exhibit in submission.exhibits(number + (rf"\.0?{int(part)}" if part else ""))
    ]
    for exhibit in dict.fromkeys(named + submission.exhibits("13")):
        yield exhibit.type, to_lines(decode(exhibit.body)), True
    yield "later pages", rest, False


def _titled_section(
    lines: list[str], outline: Outline, *, may_run_to_end: bool = False, own_order: bool = False
) -> list[str]:
    """The longest stretch from the section's bare title to the audit report or the financial statements."""
    spans, start = [], None
    for at, line in enumerate(lines):
        if start is None:
            if outline.is_title(line) and _prose_follows(lines, at):
                start = at
        elif headings.closes_discussion(lines, at, own_order=own_order):
            spans.append(lines[start:at])
            start = None
    if start is not None and may_run_to_end:
        spans.append(lines[start:])
    best = _clean(max(spans, key=lambda span: sum(map(len, span)), default=[]), outline)
    return best if sum(map(len, best)) >= _SHORTEST_ELSEWHERE else []


def _prose_follows(lines: list[str], at: int) -> bool:
    """False in a list of contents, which names the financial statements before any paragraph comes."""
    for line in lines[at + 1 : at + 60]:
        if len(line) >= _PARAGRAPH and " | " not in line:
            return True
        if headings.names_statements(line):
            break
    return False


def _clean(section: list[str], outline: Outline) -> list[str]:
    repeats = {at for at in range(1, len(section)) if outline.is_running_head(section, at)}
    return [line if "   " in line.strip() and at else line.strip() for at, line in enumerate(without(section, repeats))]
