"""Telling an annual report's headings from its contents page and its cross-references."""

import re
from dataclasses import dataclass
from typing import Literal

Role = Literal["before", "start", "after"]

_ITEM = re.compile(
    r"[\s|]*(?:part\s+[iv]+\W{0,5})?i ?tems?\W{0,3}(?P<number>\d{1,2})[\s.]?\(?(?P<letter>[a-e](?![a-z]))?\)?"
    r"(?:\.?\s*(?:,|and|&|/)\s*(?:item\s*)?(?P<second>\d{1,2})\.?\(?a?\)?(?![a-z]))?[\s|.:–—-]*",
    re.I,
)
_PART = re.compile(r"[\s|]*part\s+[iv]+\W*", re.I)
# Every word that the titles below go on with, so that what follows a title can be looked at.
_TITLE_TAIL = re.compile(
    r"(?:[\s,&|]+(?:and|of|the|about|on|for|regarding|analys[ie]s|consolidated|financial|conditions?|position|results?"
    r"|operations?|plan|or|quantitative|qualitative|disclosures?|market|risks?|supplementa\w+|data|schedules?|prospects?"
    r"|reviews?|employees|accountants|accounting|with|disagreements|senior|management)\b|\s*\(\W?MD&A\W?\))*",
    re.I,
)
_CONTINUED = re.compile(r"[\s,–—-]*\(?(?:continued|cont'?d\.?|unaudited)\)?", re.I)
_SENTENCE_GOES_ON = re.compile(r"\s*[”\"’;,]|\.[”\"]|\s+[a-z]|\s*\(?(?:above|below)|\s*[-–—]+\s*Note \d")
_DANGLING = re.compile(r"\b(?:see|in|under|to|and|with|within|part II,)$", re.I)
_PAGE_AT_END = re.compile(r"(?:\||\.{3}|\s)\s?(?:pages? )?(?:[A-Z]{1,2}-)?\d{1,3}(?: ?[-–] ?\d{1,3})?$", re.I)

_DISCUSSION = r"(?:combined\s+)?manag\w{3,7}\W{0,3}s?\W?\s*(?:discussions?|narrative)"
_REVIEW = r"operating\s+(?:and|&)\s+financial\s+reviews?"
_AUDIT = (
    r"reports?\s+of\s+(?:[\w&,. ]{0,40})?independent\s+(?:registered|auditors?|accountants|public|certified)[\w ]{0,40}"
    r"|independent\s+(?:auditors?\W{0,2}s?|accountants?\W{0,2}s?)\s+report"
    r"|(?:management\W{0,2}s\s+(?:annual\s+)?(?:report|responsibility)|reports?\s+of\s+management)"
    r"(?:\s+(?:on|for)\s+(?:the\s+)?(?:internal\s+control|financial|consolidated)[\w ]{0,50})?"
    r"|(?:index\s+to|notes\s+to)\s+(?:the\s+)?(?:consolidated\s+)?financial\s+statements"
    r"|financial\s+statements\s+and\s+supplementa\w+\s+(?:data|details)"
)
_STATEMENT = (
    r"consolidated\s+(?:statements?\s+of\s+(?:income|operations|earnings|financial\s+(?:condition|position))"
    r"|balance\s+sheets?|income\s+statements?)|statements?\s+of\s+consolidated\s+(?:income|operations|earnings)"
)
_IS_AUDIT, _IS_STATEMENT = re.compile(_AUDIT, re.I), re.compile(_STATEMENT, re.I)
_NEXT_CHAPTER = re.compile(
    r"risk\s+factors(?:\s+and\s+other\s+key\s+information)?|properties|legal\s+proceedings|controls\s+and\s+procedures"
    r"|quantitative\s+and\s+qualitative\s+disclosures?\s+about\s+market\s+risks?"
    r"|directors,\s+senior\s+management\s+and\s+employees",
    re.I,
)


@dataclass(frozen=True)
class Outline:
    """The wanted item of a form, and its neighbours, each with the words that open its title."""

    item: str
    titles: dict[str, tuple[Role, str]]
    bare_title: str

    def role(self, lines: list[str], at: int) -> Role | None:
        """What the line is to the wanted item, if it is an item's heading at all."""
        found = _ITEM.match(lines[at])
        if not found:
            return None
        # The title may be on the next line, or broken over two.
        rest = lines[at][found.end() :]
        title = rest if len(rest) > 25 else " ".join([rest, *lines[at + 1 : at + 2]]).lstrip(" |")
        for number in (found["number"] + (found["letter"] or "").upper(), found["second"]):
            role, opening = self.titles.get(number, ("before", r"(?!)"))
            if named := re.match(opening, title, re.I):
                if role == "before":
                    return role
                if _SENTENCE_GOES_ON.match(_after_title(rest or title, named.end())):
                    return None
                return None if at and len(lines[at - 1]) > 60 and _DANGLING.search(lines[at - 1]) else role
        return None

    def is_title(self, line: str) -> bool:
        line = line.strip(" |")
        named = re.match(self.bare_title, line, re.I) if len(line) < 200 else None
        return bool(named and not _after_title(line, named.end()).strip(" .:"))

    def is_running_head(self, section: list[str], at: int) -> bool:
        line = section[at].strip()
        if len(line) > 200:
            return False
        found = _ITEM.match(line)
        if found and (found.end() == len(line) or _CONTINUED.fullmatch(line, found.end())):
            return True
        if at == 1 and _ITEM.fullmatch(section[0]):  # the title of a heading that took two lines
            return False
        return bool(_PART.fullmatch(line)) or self.is_title(line[found.end() :] if found else line)


FORM_10K = Outline(
    "Item 7",
    {
        "5": ("before", r"market\s+(?:for|price)"),
        "6": ("before", r"\W?(?:selected|reserved|removed)"),
        "7": ("start", _DISCUSSION),
        "7A": ("after", r"qua[nl]\w+"),
        "8": ("after", r"(?:index\s+to\s+|audited\s+)?(?:consolidated\s+|combined\s+)?financial\s+statements?"),
        "9": ("after", r"changes?\s+in|disagreements"),
    },
    rf"{_DISCUSSION}|financial\s+review",
)
FORM_20F = Outline(
    "Item 5",
    {
        "4": ("before", r"information\s+(?:on|about)"),
        "4A": ("before", r"unresolved"),
        "5": ("start", rf"{_REVIEW}|{_DISCUSSION}"),
        "6": ("after", r"directors"),
        "7": ("after", r"major\s+(?:share|stock)holders"),
    },
    rf"{_REVIEW}|{_DISCUSSION}",
)


def _after_title(line: str, opening_ends: int) -> str:
    tail = _TITLE_TAIL.match(line, opening_ends)
    rest = line[tail.end() if tail else opening_ends :]
    continued = _CONTINUED.match(rest)
    return rest[continued.end() :] if continued else rest


def ends_in_page_number(line: str) -> bool:
    return bool(_PAGE_AT_END.search(line[-30:]))


def names_statements(line: str) -> bool:
    line = line.strip(" |")
    return bool(_IS_AUDIT.match(line) or _IS_STATEMENT.match(line))


def closes_discussion(lines: list[str], at: int, *, own_order: bool) -> bool:
    """Whether the line opens what follows the discussion, in a report that has no item numbers."""
    line = lines[at].strip(" |.:")
    if len(line) > 120 or ends_in_page_number(line):
        return False
    if _IS_AUDIT.fullmatch(line) or (own_order and _NEXT_CHAPTER.fullmatch(line)):
        return True
    # The discussion may have a subheading of the same name as a statement, but goes on in prose.
    return bool(_IS_STATEMENT.fullmatch(line)) and all(
        len(row) < 200 or " | " in row for row in lines[at + 1 : at + 15]
    )
