"""Telling an annual report's headings from its contents page and its cross-references."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

Role = Literal["before", "start", "after"]

_ITEM = re.compile(
    r"[\s|]*(?:table of contents[\s|]*)?(?:part\s+[iv]+\W{0,5})?i ?t ?e ?ms?(?: no\b)?\W{0,3}0?(?P<number>\d{1,2})"
    r"(?:[\s.-]?\(?(?P<letter>[a-e])(?![a-z])\)?)?"
    r"(?:\.?\s*(?:,|and|&|/)\s*(?:item\s*)?(?P<second>\d{1,2})\.?\(?a?\)?(?![a-z]))?(?:,? and \d{1,2}a?\b)?"
    r"[\s|.:•/)–—-]*",
    re.I,
)
# What may stand around a title in a report that does not number its items in the usual way.
_LABEL = re.compile(
    r"^(?:item[\s|]*(?:\d{1,2}[a-e]?|[ivx]{1,4})\b|\d{1,2}[a-e]?\.)[\s|.:–—-]*|[\s|(]+item \d\)?$", re.I
)
_SPLIT_INITIAL = re.compile(r"^(\w) (?=\w{3})")
_LONGEST_HEADING = 220
_PART = re.compile(r"[\s|]*part\s+[iv]+\W*", re.I)
# Every word that the titles below go on with, so that what follows a title can be looked at.
_TITLE_TAIL = re.compile(
    r"(?:[\s,&|]+(?:and|of|the|about|on|for|regarding|analys[ie]s|consolidated|financial|conditions?|position|results?"
    r"|operations?|plan|or|quantitative|qualitative|disclosures?|market|risks?|supplementa\w+|data|schedules?|prospects?"
    r"|reviews?|employees|accountants|accounting|with|disagreements|senior|management)\b|\s*\(\W?MD&A\W?\))*",
    re.I,
)
_CONTINUED = re.compile(r"[\s,–—-]*\(?(?:continued|cont'?d\.?|unaudited)\)?", re.I)
_SAYS_CONTINUED = re.compile(r"\b(?:continued|cont'?d)\W*$", re.I)
_SENTENCE_GOES_ON = re.compile(r"\s*[”\"’;,]|\.[”\"]|\s+[a-z]|\s*\(?(?:above|below)|\s*[-–—]+\s*Note \d")
_PROSE_WORDS = re.compile(r"\b[a-z]{3,} [a-z]+\b|\b[a-z]{2,}\.$")
_SUBSECTION = re.compile(r"\s*[-–—]+\s*[A-F]\.")
_NOTHING_TO_SAY = r"\W?(?:not\s+(?:applicable|required)|reserved|omitted|none)\b"
_DANGLING = re.compile(r"\b(?:see|in|under|to|and|with|within|part II,)$", re.I)
_PAGE_AT_END = re.compile(r"(?:\||\.{3}|\s)\s?(?:pages? )?(?:[A-Z]{1,2}-)?\d{1,3}(?: ?[-–] ?\d{1,3})?$", re.I)

_DISCUSSION = r"(?:combined\s+)?(?:manag\w{3,7}|trustee)\W{0,3}s?\W?\s*(?:financial\s+)?(?:dis\w{1,4}sions?|narrative)"
_REVIEW = r"operati\w+\s+(?:results\s+)?(?:and|&)\s+financial\s+(?:re|over)views?"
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
_BARE_NUMBER = re.compile(r"[\s|]*(\da?)\b[\s|.:–—-]*", re.I)
_LATER_ITEM = re.compile(
    r"(?:qua[nl]\w+\s+(?:and|&)\s+qua[nl]\w+\s+disclosures?\s+\w+\s+market\s+risks?"
    r"|(?:consolidated\s+)?financial\s+statements\s+(?:and|&)\s+supplementa\w+\s+data"
    r"|directors,\s+senior\s+management,?\s+(?:and|&)\s+employees)"
    rf"(?:[\s|]+\d{{1,3}}|\W+{_NOTHING_TO_SAY})?$",
    re.I,
)


class Heading(NamedTuple):
    at: int
    number: str
    role: Role
    """What it is to the wanted item."""
    continues: bool


@dataclass(frozen=True)
class Outline:
    """The wanted item of a form, and its neighbours, each with the words that open its title."""

    item: str
    titles: dict[str, tuple[Role, str]]
    bare_title: str

    def headings(self, lines: list[str]) -> list[Heading]:
        """In the order of the report, without those that the next one shows to be a mere mention."""
        found = [heading for at in range(len(lines)) if (heading := self._heading(lines, at))]
        order = list(self.titles)

        def is_out_of_order(this: Heading, following: Heading) -> bool:
            goes_on = following.role == "after" or (following.role == "start" and following.continues)
            return this.role == "after" and goes_on and order.index(following.number) < order.index(this.number)

        kept: list[Heading] = []
        for heading in reversed(found):
            if not (kept and is_out_of_order(heading, kept[-1])):
                kept.append(heading)
        return kept[::-1]

    def _heading(self, lines: list[str], at: int) -> Heading | None:
        found = _ITEM.match(lines[at])
        if not found:
            return self._unworded_heading(lines, at)
        # The title may be on the next line, or broken over two.
        rest = lines[at][found.end() :]
        rest = _SPLIT_INITIAL.sub(r"\1", rest)
        if rest[:1] in ("“", '"', "(") and rest[-1] in '”")':
            rest = rest[1:-1]
        title = rest if len(rest) > 25 else " ".join([rest, *lines[at + 1 : at + 2]]).lstrip(" |")
        for number in (found["number"] + (found["letter"] or "").upper(), found["second"]):
            role, opening = self.titles.get(number, ("before", r"(?!)"))
            if named := re.match(opening, title, re.I):
                if _is_mention(lines, at, rest or title, named.end()):
                    return None
                return Heading(at, number, role, bool(_SAYS_CONTINUED.search(title[:200])))
        return None

    def _unworded_heading(self, lines: list[str], at: int) -> Heading | None:
        """A later item's, without the word "Item". Lists are numbered so too, so it takes the form's whole title."""
        found = _BARE_NUMBER.match(lines[at])
        if not found or self.titles.get(number := found[1].upper(), ("before",))[0] != "after":
            return None
        title = (lines[at][found.end() :] or "".join(lines[at + 1 : at + 2])).strip(" |.:")
        is_titled = re.match(self.titles[number][1], title, re.I) and _LATER_ITEM.match(title)
        return Heading(at, number, "after", False) if is_titled else None

    def is_title(self, line: str) -> bool:
        line = _LABEL.sub("", line.strip(" |")) if len(line) < _LONGEST_HEADING else line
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
        "7": ("start", rf"{_DISCUSSION}|discussion\s+and\s+analysis|MD&A|financial\s+review"),
        "7A": ("after", rf"qua[nl]\w+|market\s+risk|disclosures?\s+(?:about|of)|{_NOTHING_TO_SAY}"),
        "8": (
            "after",
            r"(?:index\s+to\s+|audited\s+)?(?:consolidated\s+|combined\s+)?financial\s+(?:statements?|information)"
            r"|reports?\s+of\s+independent",
        ),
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
        "6": ("after", r"(?:board\s+of\s+)?directors|(?:senior\s+)?management\b(?!\W{0,2}s\b)"),
        "7": ("after", r"major\s+(?:share|stock)holders"),
    },
    rf"{_REVIEW}|{_DISCUSSION}",
)


def _is_mention(lines: list[str], at: int, title: str, opening_ends: int) -> bool:
    """Whether a line that opens like a heading is a cross-reference. Filers reword titles, seldom as sentences."""
    line, before, following = lines[at].rstrip(" |"), lines[at - 1] if at else "", "".join(lines[at + 1 : at + 2])
    if len(before) > 60 and _DANGLING.search(before):
        return True
    beyond = _after_title(title, opening_ends)
    if _SUBSECTION.match(beyond):
        return True
    if re.fullmatch(rf"\W*{_NOTHING_TO_SAY}\W*", beyond, re.I):
        return False
    is_sentence = line.endswith((".", ",", ";", ":", "”", '"', ")")) or len(line) > _LONGEST_HEADING
    if _SENTENCE_GOES_ON.match(beyond):
        # Where each printed line is a paragraph, a sentence shows by the lines around it.
        is_wrapped = following[:1].islower() or (len(before) > 60 and before[-1].isalpha())
        return is_sentence or is_wrapped or bool(re.search(r"\b(?:above|below|this|our|note \d+)\b", beyond, re.I))
    # A heading that is run in with its first paragraph is set off from it by a full stop or a colon.
    runs_in = re.match(r"[^a-z]*?[.:]\s|\s*[-–—|]*\s*(?:The|This|We|Our|See|Not|As|In|Information|Refer\w*)\b", beyond)
    return line.endswith(".") and not runs_in and bool(_PROSE_WORDS.search(beyond))


def _after_title(line: str, opening_ends: int) -> str:
    tail = _TITLE_TAIL.match(line, opening_ends)
    rest = line[tail.end() if tail else opening_ends :]
    continued = _CONTINUED.match(rest)
    return rest[continued.end() :] if continued else rest


def ends_in_page_number(line: str) -> bool:
    return bool(_PAGE_AT_END.search(line[-30:]))


def names_statements(line: str) -> bool:
    line = _LABEL.sub("", line[:_LONGEST_HEADING].strip(" |"))
    return bool(_IS_AUDIT.match(line) or _IS_STATEMENT.match(line))


def closes_discussion(lines: list[str], at: int, *, own_order: bool) -> bool:
    """Whether the line opens what follows the discussion, in a report that has no item numbers."""
    line = lines[at].strip(" |.:")
    if len(line) > 120 or ends_in_page_number(line):
        return False
    if own_order:
        line = _LABEL.sub("", line)
    if _IS_AUDIT.fullmatch(line) or (own_order and _NEXT_CHAPTER.fullmatch(line)):
        return True
    # The discussion may have a subheading of the same name as a statement, but goes on in prose.
    return bool(_IS_STATEMENT.fullmatch(line)) and all(
        len(row) < 200 or " | " in row for row in lines[at + 1 : at + 15]
    )
