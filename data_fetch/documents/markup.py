"""A document's bytes as lines of text: one a paragraph, heading or table row."""

import codecs
import re
from collections.abc import Mapping
from contextlib import suppress

from lxml import etree

from finbench.core.errors import InputError
from finbench.data_fetch.documents.grid import MAX_COLUMNS, Grid
from finbench.data_fetch.documents.pages import drop_page_furniture, typewritten_lines

MAX_DEPTH = 5_000  # old filings never close their <font> tags
MAX_TABLE_DEPTH = 50

_BLOCK = re.compile("p|div|br|hr|li|[uod]l|d[td]|h[1-6]|center|blockquote|section|article|caption|page|body|address")
_UNSEEN = frozenset({"script", "style", "title", "noscript", "ix:header"})
_IS_HTML = re.compile(r"<(?:html|body|div|p|br|tr|font|pre)[\s>/]", re.I)
_LINE_BREAK_TAG = re.compile(r"<(?:div|p|br|tr|li|h\d)[\s>/]", re.I)
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
_RAISED = re.compile(r"vertical-align\s*:\s*(?:super|top)|(?<![\w-])top\s*:\s*-", re.I)
_INDENTED = re.compile(r"(?:padding|margin)-left\s*:\s*[1-9]|display\s*:\s*inline-block", re.I)
_NOTE_NUMBER = re.compile(r"\s*\d{1,2}(?:, ?\d{1,2})*\s*")
_DOUBLE_ENCODED = re.compile("(?:[\xc2\xc3][\x80-\xbf]|[\xe2\xef][\x80-\xbf]{2})+")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def decode(raw: bytes) -> str:
    """UTF-8 or Windows-1252, whatever the page declares. UTF-8 that was once read as Latin-1 is repaired."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16", errors="replace")
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")
    return text if text.isascii() else _DOUBLE_ENCODED.sub(_repair, text)


def _repair(found: re.Match[str]) -> str:
    with suppress(UnicodeDecodeError):
        return found[0].encode("latin-1").decode("utf-8")
    return found[0]


def to_lines(document: str) -> list[str]:
    """HTML or typewritten text, without hidden XBRL, page numbers or running heads."""
    if not _IS_HTML.search(document):
        return drop_page_furniture(typewritten_lines(_INVISIBLE.sub("", document)))
    # Typewritten text inside a bare <html> wrapper has thousands of lines and next to no tags that break one.
    newlines = document.count("\n")
    needed = newlines // 100
    typewritten = needed > 0 and len(_LINE_BREAK_TAG.split(document, maxsplit=needed)) <= needed
    # Events, not a tree: libxml2 drops what lies deeper than its limit when it builds one.
    reader = _Reader(typewritten)
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    try:
        parser.feed(document.replace("\0", "").encode(errors="replace"))
        parser.close()
    except etree.LxmlError as error:
        raise InputError(f"unreadable HTML ({error})") from None
    return drop_page_furniture(reader.lines)


def _span(value: str | None) -> int:
    return min(max(int(value), 1), MAX_COLUMNS) if value and len(value) < 6 and value.isdecimal() else 1


class _Reader:
    """The target of lxml's parser."""

    def __init__(self, typewritten: bool) -> None:
        self.lines: list[str] = []
        self._pieces: list[str] = []
        self._tables: list[Grid] = []
        self._depth = 0
        self._hidden_at = 0
        self._raised: tuple[int, int] | None = None  # depth, and the first of its pieces
        self._preformatted = int(typewritten)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH or len(self._tables) > MAX_TABLE_DEPTH:
            raise InputError(f"HTML nested more than {MAX_DEPTH:,} tags or {MAX_TABLE_DEPTH} tables deep")
        if self._hidden_at:
            return
        style = attributes.get("style", "") if attributes else ""
        if tag in _UNSEEN or (style and _HIDDEN.search(style)):
            self._hidden_at = self._depth
        elif tag in ("td", "th") and self._tables:
            self._flush()
            self._tables[-1].add_cell(_span(attributes.get("colspan")), _span(attributes.get("rowspan")))
        elif tag == "tr" and self._tables:
            self._flush()
            self._tables[-1].add_row()
        elif tag == "table":
            self._flush()
            self._tables.append(Grid())
        elif tag == "pre":
            self._flush()
            self._preformatted += 1
        elif _BLOCK.fullmatch(tag):
            self._flush()
        elif tag == "sup" or (style and _RAISED.search(style)):
            self._raised = self._raised or (self._depth, len(self._pieces))
        elif style and _INDENTED.search(style):
            self._pieces.append(" ")

    def end(self, tag: str) -> None:
        depth, self._depth = self._depth, self._depth - 1
        if self._hidden_at:
            self._hidden_at = 0 if depth <= self._hidden_at else self._hidden_at
        elif self._raised and self._raised[0] == depth:
            # A footnote's number must not run into the figure before it: 5.2[1], not 5.21.
            first, self._raised = self._raised[1], None
            if _NOTE_NUMBER.fullmatch(note := "".join(self._pieces[first:])):
                self._pieces[first:] = [note.replace(note.strip(), f"[{note.strip()}]")]
        elif tag in ("td", "th", "tr"):
            self._flush()
            if self._tables:
                self._tables[-1].open_cell = None
        elif tag == "table" and self._tables:
            self._close_table()
        elif tag == "pre":
            self._flush()
            self._preformatted -= 1
        elif _BLOCK.fullmatch(tag):
            self._flush()

    def data(self, text: str) -> None:
        if not self._hidden_at:
            self._pieces.append(text)

    def close(self) -> None:
        self._flush()
        while self._tables:
            self._close_table()

    def _close_table(self) -> None:
        self._flush()
        lines = self._tables.pop().lines()
        if self._tables and (outer := self._tables[-1].open_cell) and len(lines) > 1:
            outer.holds_table = True
        self._emit(lines)

    def _flush(self) -> None:
        if not self._pieces:
            return
        text = _INVISIBLE.sub("", "".join(self._pieces))
        self._pieces, self._raised = [], None
        if self._preformatted:
            self._emit(typewritten_lines(text))
        elif line := " ".join(text.split()):
            self._emit([line])

    def _emit(self, lines: list[str]) -> None:
        if not self._tables:
            self.lines += lines
        elif cell := self._tables[-1].open_cell:
            cell.lines += lines
        elif lines:
            self._tables[-1].add_loose_lines(lines)
