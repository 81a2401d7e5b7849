"""The earnings release in an 8-K."""

import re
from dataclasses import dataclass
from datetime import date

from finbench.data_fetch.documents.markup import decode, to_lines
from finbench.data_fetch.documents.submission import Submission

RESULTS_ITEMS = frozenset({"2.02", "12"})  # 12 until the items were renumbered
_RENUMBERED = date(2004, 8, 23)

# A header names items by title. These are the openings of the titles on Form 8-K.
_ITEM_BY_TITLE = {
    "entry into a material": "1.01", "termination of a material": "1.02", "bankruptcy": "1.03",
    "mine safety": "1.04", "material cybersecurity": "1.05", "completion of acquisition": "2.01",
    "results of operations": "2.02", "creation of a direct": "2.03", "triggering events": "2.04",
    "cost associated": "2.05", "costs associated": "2.05", "material impairments": "2.06",
    "notice of delisting": "3.01", "unregistered sales": "3.02", "material modification": "3.03",
    "changes in registrant": "4.01", "non-reliance": "4.02", "changes in control": "5.01",
    "departure of directors": "5.02", "amendments to articles": "5.03", "temporary suspension": "5.04",
    "amendments to the registrant": "5.05", "amendment to registrant": "5.05", "change in shell": "5.06",
    "submission of matters": "5.07", "shareholder director nominations": "5.08", "shareholder nominations": "5.08",
    "regulation fd": "7.01", "other events": "8.01", "financial statements and exhibits": "9.01",
}  # fmt: skip

_ITEM = re.compile(r"[\s|]*item\s*(\d\.\d\d|\d{1,2}(?!\.?\d))", re.I)
_SIGNATURES = re.compile(r"[\s|]*signatures?\W*", re.I)
_EXHIBIT_NAMED = re.compile(r"\b99\.0?(\d{1,2})\b")
_EXHIBIT_LABEL = re.compile(r"[\s|]*(?:exhibit|ex)[\s-]*(?:no\.? )?99(?:\.\d{1,2})?\W*", re.I)
_NOT_THE_RELEASE = re.compile(r"transcript|presentation|slides|supplement|commentary|prepared remarks", re.I)
_NEWS = re.compile(r"\b(?:reports?|reported|announces?|announced|(?:press|news|earnings) release)\b", re.I)

_PERIOD = re.compile(
    r"quarter|\bQ[1-4]\b|\b[1-4]Q|(?:full|fiscal|half)[- ]year|(?:months|year|weeks) ended|fiscal 20", re.I
)
_PROFIT = re.compile(
    r"(?:net (?:\(\w+\) ?/? ?)?(?:income|loss|earnings|profit|investment income)|\bEPS\b"
    r"|(?:earnings|loss|income)\)? per "
    r"|per (?:diluted|basic|common) share|funds from operations)[^\n]{0,120}?(?:\$ ?\(?\.?\d|\d[.,]\d)",
    re.I,
)
_FIGURES_ROW = re.compile(r"\d[%)]* ?(?:\|| {2})[\s|$(]*[\d.]")
_EARLY_LOOK = re.compile(
    r"\bpreliminary\b[^.\n]{0,70}(?:results|revenue|sales|earnings)|pre-?announce"
    r"|(?:updates|revises|lowers|raises|cuts|reaffirms)[^.\n]{0,50}(?:guidance|outlook|forecast)",
    re.I,
)
_REPORTS_RESULTS = re.compile(
    r"(?:reports|announces|delivers|posts)(?:(?!preliminary)[^.\n]){0,80}(?:results|earnings)", re.I
)
_RECAST = re.compile(r"\brecast\b|\bpro forma\b[^.\n]{0,40}(?:historical|financial information)", re.I)
_CALL = re.compile(
    r"^.{0,80}\btranscript\b[^.\n]{0,80}$|^(?:\w+ ){0,2}participants:?$|^operator\b(?:\W*$|:)", re.I | re.M
)
_FULL_STATEMENTS_ROWS = 30


@dataclass(frozen=True, slots=True)
class Release:
    items: tuple[str, ...]
    text: str
    source: str
    """The exhibit's type, or the part of the main document."""
    not_results: str | None
    """Why this is not a report of quarterly or annual results, if it is not."""


def parse_release(submission: Submission) -> Release:
    main = to_lines(decode(submission.documents[0].body))
    items = _items(submission, main)
    notice = _results_item(main)
    source, text = _best_exhibit(submission, notice) or _inside(main, notice)
    if not RESULTS_ITEMS.intersection(items):
        return Release(items, text, source, "no item 2.02")
    return Release(items, text, source, why_not_results(text) if text else "the release is not in the filing as text")


def is_exhibit_99(lines: list[str]) -> bool:
    return any(_EXHIBIT_LABEL.fullmatch(line) for line in lines[:6])


def parse_release_exhibit(lines: list[str]) -> Release:
    """A release that was saved without its 8-K."""
    text = _without_label(lines)
    return Release((), text, "main document", why_not_results(text))


def why_not_results(text: str) -> str | None:
    """Item 2.02 also carries delivery counts, impairment notices, early warnings, and the call of a day before."""
    opening = text[:600]
    rows = sum(1 for line in text.splitlines() if _FIGURES_ROW.search(line))
    if not _PERIOD.search(text[:6000]):
        return "names no quarter or year"
    if len(_PROFIT.findall(text)) < 2 and not (rows >= _FULL_STATEMENTS_ROWS and _PROFIT.search(text)):
        return "gives no profit or loss"
    if rows < _FULL_STATEMENTS_ROWS and _CALL.search(text[:1000]):
        return "a transcript of the call"
    if not _REPORTS_RESULTS.search(opening):
        if _EARLY_LOOK.search(opening) and rows < _FULL_STATEMENTS_ROWS:
            return "preliminary figures or guidance"
        if _RECAST.search(opening):
            return "past figures, recast"
    return None


def _items(submission: Submission, main: list[str]) -> tuple[str, ...]:
    header = submission.header
    titles = header.item_titles if header and (header.filed_on or _RENUMBERED) >= _RENUMBERED else ()
    listed = [
        next((item for opening, item in _ITEM_BY_TITLE.items() if title.lower().startswith(opening)), title)
        for title in titles
    ]
    return tuple(dict.fromkeys(listed or (found[1] for line in main if (found := _ITEM.match(line)))))


def _results_item(main: list[str]) -> list[str]:
    """The form's own words under item 2.02. Two headings in a row share the words that follow them."""
    section: list[str] = []
    for line in main:
        found = _ITEM.match(line)
        if found and found[1] in RESULTS_ITEMS:
            section.append(line)
        elif section:
            if _SIGNATURES.fullmatch(line) or (found and sum(map(len, section)) > 120):
                break
            section.append(line)
    return section


def _best_exhibit(submission: Submission, notice: list[str]) -> tuple[str, str] | None:
    named = {int(number) for number in _EXHIBIT_NAMED.findall(" ".join(notice))}
    ranked = []
    for order, exhibit in enumerate(submission.exhibits("99")):
        text = _without_label(to_lines(decode(exhibit.body)))
        if len(text) < 100:  # a picture of a release
            continue
        number = _EXHIBIT_NAMED.search(exhibit.type)
        rank = (
            bool(named and number and int(number[1]) not in named),
            why_not_results(text) is not None,
            bool(_NOT_THE_RELEASE.search(f"{exhibit.description} {text[:200]}")),
            not _NEWS.search(text[:1500]),
            order,
        )
        ranked.append((rank, exhibit.type, text))
    return min(ranked)[1:] if ranked else None


def _inside(main: list[str], notice: list[str]) -> tuple[str, str]:
    """With no exhibit, the release follows the signatures, or the item itself is the news."""
    signed = next((at for at, line in enumerate(main) if _SIGNATURES.fullmatch(line)), len(main))
    label = next((at for at in range(signed, len(main)) if _EXHIBIT_LABEL.fullmatch(main[at])), len(main))
    if len(attached := _without_label(main[label:])) > 500:
        return "main document", attached
    text = "\n".join(notice)
    only_points = re.search(r"exhibit\s+(?:no\.? )?99", text, re.I) and not _PROFIT.search(text)
    return "item 2.02", "" if only_points else text


def _without_label(lines: list[str]) -> str:
    return "\n".join(line for at, line in enumerate(lines) if at > 5 or not _EXHIBIT_LABEL.fullmatch(line))
