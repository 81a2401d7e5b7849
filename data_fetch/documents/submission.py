"""EDGAR's SGML envelope: the header, and the documents that hold text."""

import codecs
import io
import re
from dataclasses import dataclass
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from finbench.core.errors import InputError
from finbench.data_fetch.documents.markup import decode

NEW_YORK = ZoneInfo("America/New_York")
MAX_SUBMISSION_BYTES = 1_000_000_000
MAX_TEXT_BYTES = 150_000_000
MAX_DOCUMENTS = 20_000

_TOO_LARGE = f"too large: the limits are {MAX_SUBMISSION_BYTES // 10**9} GB, and {MAX_TEXT_BYTES // 10**6} MB of text"
_CHUNK = 1 << 20
_EDGAR_OPENS = time(6)
_WANTED_EXHIBIT = re.compile(rb"EX-(?:13|15|99)(?!\d)|INFORMATION TABLE", re.I)
_WRAPPER = re.compile(rb"\A\s*<(?:XBRL|XML)>", re.I)
_ENCODED = re.compile(rb"\s*(?:<PDF>|begin \d{3} )")


@dataclass(frozen=True, slots=True)
class Header:
    form: str
    accession: str
    company: str
    filed_on: date | None
    accepted_at: datetime | None
    period: date | None
    item_titles: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Document:
    type: str
    description: str
    body: bytes


@dataclass(frozen=True, slots=True)
class Submission:
    header: Header | None
    documents: tuple[Document, ...]
    """The main document, then exhibits 13, 15 and 99 and any 13F table. Pictures and XBRL are never held."""

    def exhibits(self, number: str) -> list[Document]:
        return [document for document in self.documents[1:] if re.match(rf"EX-{number}(?!\d)", document.type)]


def public_at(accepted_at: datetime | None, filed_on: date) -> datetime | date:
    """A filing accepted after hours is dated the next business day, and may not be shown until EDGAR opens on it."""
    if accepted_at is None:
        return filed_on
    return max(accepted_at, datetime.combine(filed_on, _EDGAR_OPENS, NEW_YORK))


def parse_header(text: str) -> Header | None:
    """Read either spelling: `FILED AS OF DATE: 20251030` in a submission, `<FILING-DATE>20251030` on a header page."""
    if not re.search(r"<(?:SEC|IMS)-HEADER>|CONFORMED SUBMISSION TYPE:", text):
        return None

    def values(*labels: str) -> list[str]:
        found = (re.findall(rf"{label}[ \t]*([^\r\n<]+)", text) for label in labels)
        return [value.strip() for value in next(filter(None, found), [])]

    def first(*labels: str) -> str:
        return next(iter(values(*labels)), "")

    def instant(stamp: str) -> datetime | None:
        if not stamp:
            return None
        try:
            if not re.fullmatch(r"(?:19|20)\d{6}(?:\d{6})?", stamp):
                raise ValueError
            return datetime.strptime(stamp.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=NEW_YORK)
        except ValueError:
            raise InputError(f"the header has an impossible date, {stamp[:20]!r}") from None

    accepted = instant(first("<ACCEPTANCE-DATETIME>"))
    filed = instant(first("FILED AS OF DATE:", "<FILING-DATE>"))
    period = instant(first("CONFORMED PERIOD OF REPORT:", "<PERIOD>"))
    return Header(
        form=first("CONFORMED SUBMISSION TYPE:", "<TYPE>").upper(),
        accession=first("ACCESSION NUMBER:", "<ACCESSION-NUMBER>"),
        company=first("COMPANY CONFORMED NAME:", "<CONFORMED-NAME>"),
        filed_on=filed.date() if filed else None,
        accepted_at=accepted if accepted and accepted.time() != time(0) else None,  # midnight means "not recorded"
        period=period.date() if period else None,
        item_titles=tuple(values("<ITEMS>", "ITEM INFORMATION:")),
    )


def read_submission(stream: io.BufferedIOBase) -> Submission:
    """Read a whole submission, or one bare document, without ever holding the parts that are not text."""
    scanner = _Scanner(stream)
    preamble, enveloped = scanner.until(b"<DOCUMENT>", keep=True)
    header = parse_header(decode(preamble[:200_000]))
    if not enveloped:
        if header:
            raise InputError("the submission has a header and no document")
        return Submission(None, (Document("", "", preamble),))
    documents: list[Document] = []
    held = 0
    for number in range(MAX_DOCUMENTS):
        labels, _ = scanner.until(b"<TEXT>", keep=True)
        kind = _label(labels, b"TYPE").upper()
        wanted = number == 0 or bool(_WANTED_EXHIBIT.match(kind))
        body, closed = scanner.until(b"</DOCUMENT>", keep=wanted)
        if not closed:
            raise InputError(f"the submission is cut short in document {number + 1}")
        if number == 0 or (wanted and not _ENCODED.match(body)):
            documents.append(Document(decode(kind), decode(_label(labels, b"DESCRIPTION")), _unwrap(body)))
        if (held := held + len(body)) > MAX_TEXT_BYTES:
            raise InputError(_TOO_LARGE)
        if not scanner.until(b"<DOCUMENT>", keep=False)[1]:
            return Submission(header, tuple(documents))
    raise InputError(f"more than {MAX_DOCUMENTS:,} documents")


class _Scanner:
    def __init__(self, stream: io.BufferedIOBase) -> None:
        start = stream.readline(_CHUNK)
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            stream, start = io.BytesIO(decode(start + stream.read(MAX_TEXT_BYTES)).encode()), b""
        self._stream, self._buffer, self._at, self._size = stream, start.removeprefix(codecs.BOM_UTF8), 0, 0

    def until(self, tag: bytes, *, keep: bool) -> tuple[bytes, bool]:
        """What comes before `tag`, and whether the tag came."""
        kept = io.BytesIO()
        while (found := self._buffer.find(tag, self._at)) < 0:
            more = self._stream.read(_CHUNK)
            # The end of the buffer may hold the start of the tag.
            safe = max(self._at, len(self._buffer) - len(tag)) if more else len(self._buffer)
            if keep:
                kept.write(self._buffer[self._at : safe])
            self._buffer, self._at, self._size = self._buffer[safe:] + more, 0, self._size + len(more)
            if self._size > MAX_SUBMISSION_BYTES or kept.tell() > MAX_TEXT_BYTES:
                raise InputError(_TOO_LARGE)
            if not more:
                return kept.getvalue(), False
        if keep:
            kept.write(self._buffer[self._at : found])
        self._at = found + len(tag)
        return kept.getvalue(), True


def _label(labels: bytes, name: bytes) -> bytes:
    found = re.search(b"<" + name + rb">([^\r\n<]*)", labels)
    return found[1].strip() if found else b""


def _unwrap(body: bytes) -> bytes:
    body = _WRAPPER.sub(b"", body).rstrip()
    for closing in (b"</TEXT>", b"</XBRL>", b"</XML>"):
        body = body.removesuffix(closing).rstrip()
    return body
