"""What printing did to a text: hard line ends, page numbers, running heads."""

import re
from collections import Counter

_LAYOUT_TAG = re.compile(r"</?(?:table|caption|s|c|fn|f\d{1,2}|r)>", re.I)
_PAGE_TAG = re.compile(r"<page>[ \t]*\d*", re.I)
_RULE = re.compile(r"[-=_*\s]*")
_COLUMNS = re.compile(r"\S {3,}\S|\.{4}")
_OWN_LINE = re.compile(r"(?:item|part) +[\divx]+|[-*•o] |\(\w{1,3}\) ", re.I)
_PAGE_NUMBER = re.compile(r"(?:page )?(?:[A-Z]{1,2} ?- ?)?\d{1,3}(?: of \d{1,3})?|[-–—] ?\d{1,3} ?[-–—]", re.I)
_NAVIGATION = re.compile(
    r"(?:(?:return|back|link) to )?(?:the )?(?:financial )?(?:table of contents|contents|index to financial statements)"
    r"|(?:return|back) to (?:top|index)|[-(] ?more ?[-)]",
    re.I,
)
_RUNNING_HEAD = re.compile(r"form (?:10-k|20-f)|annual report|\bpage \d", re.I)
_FIGURE = re.compile(r"[-–—$(\s]*[\d.,]+[%)\s]*")
_GOES_ON = re.compile(r"[a-z$\d]")
_ROW = re.compile(r"\| |\S {3}")
_BULLETS = frozenset("•●◦▪■·§\uf0b7\uf0a7")
_DIGITS = re.compile(r"\d+")


def typewritten_lines(text: str) -> list[str]:
    """Join wrapped prose into paragraphs. Rows of a table keep their spacing."""
    text = _LAYOUT_TAG.sub(lambda tag: " " * len(tag[0]), _PAGE_TAG.sub("\n", text))
    paragraphs: list[list[str]] = []
    wrapped = False
    for raw in text.expandtabs().replace("\xa0", " ").splitlines():
        line = raw.rstrip()
        if _RULE.fullmatch(line):
            wrapped = False
        elif _COLUMNS.search(line):
            paragraphs.append([line])
            wrapped = False
        else:
            words = " ".join(line.split())
            if wrapped and not (_OWN_LINE.match(words) and paragraphs[-1][-1].endswith((".", ":", ";"))):
                paragraphs[-1].append(words)
            else:
                paragraphs.append([words])
            wrapped = len(words) >= 50
    return [" ".join(parts) for parts in paragraphs]


def drop_page_furniture(lines: list[str]) -> list[str]:
    heads = Counter(_DIGITS.sub("#", line) for line in lines if len(line) < 100 and _RUNNING_HEAD.search(line))
    running = {head for head, count in heads.items() if count >= 4 and "#" in (head[0], head[-1])}

    def is_furniture(at: int) -> bool:
        if len(lines[at]) >= 100:
            return False
        line = lines[at].strip(" |")
        if _PAGE_NUMBER.fullmatch(line):  # unless it is one of a column of figures
            return not any(_FIGURE.fullmatch(near) for near in lines[max(at - 1, 0) : at] + lines[at + 1 : at + 2])
        return bool(_NAVIGATION.fullmatch(line)) or (bool(running) and _DIGITS.sub("#", lines[at]) in running)

    return without(lines, {at for at in range(len(lines)) if is_furniture(at)})


def without(lines: list[str], dropped: set[int]) -> list[str]:
    """Leave lines out, mend a sentence that they interrupted, and put a lone bullet before its text."""
    kept: list[list[str]] = []
    for at, line in enumerate(lines):
        if at in dropped:
            continue
        before = kept[-1][-1] if kept else ""
        broken = at - 1 in dropped and len(before) > 50 and before[-1] not in ".:;" and _GOES_ON.match(line)
        if before in _BULLETS or (broken and not _ROW.search(before) and not _ROW.search(line)):
            kept[-1].append(line)
        else:
            kept.append([line])
    return [" ".join(parts) for parts in kept]
