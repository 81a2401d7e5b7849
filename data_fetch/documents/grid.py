"""An HTML table as lines of `a | b | c`, with every figure under its own heading."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

MAX_COLUMNS = 500

_OPENER = re.compile(r"\(?(?:[A-Z]{0,3}\$|[€£¥])\s?\(?|\(")
_CLOSER = re.compile(r"[)%]{1,2}|\) %|% \)|\)?\s?(?:pts?|bps|x)")
_MARKER = re.compile(r"[^\w\s$€£¥—–]|o|\(?\w{1,3}[.)]|\[\d+\]|items? ?\d{1,2}[a-z]?[.:]?", re.I)
_WORD = re.compile(r"[^\W\d_]{3}")


@dataclass(slots=True)
class Cell:
    start: int
    end: int
    lines: list[str] = field(default_factory=list)
    holds_table: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.lines)


class Grid:
    """Collects cells as the markup gives them. Filers lay out one figure over several: `$`, `(1,234`, `)`."""

    def __init__(self) -> None:
        self.rows: list[list[Cell]] = []
        self.open_cell: Cell | None = None
        self._column = 0
        self._taken_until_row: dict[int, int] = {}

    def add_row(self) -> None:
        self.rows.append([])
        self._column = 0

    def add_cell(self, colspan: int, rowspan: int) -> None:
        if not self.rows:
            self.add_row()
        while self._taken_until_row.get(self._column, 0) > len(self.rows):
            self._column += 1
        self.open_cell = cell = Cell(self._column, self._column + colspan)
        self.rows[-1].append(cell)
        self._column = cell.end
        if rowspan > 1:
            for column in range(cell.start, min(cell.end, MAX_COLUMNS)):
                self._taken_until_row[column] = len(self.rows) + rowspan

    def add_loose_lines(self, lines: list[str]) -> None:
        """Text between cells, such as a caption."""
        self.rows.append([Cell(0, 1, lines, holds_table=True)])

    def lines(self) -> list[str]:
        rows = [_join_fragments([cell for cell in row if cell.lines]) for row in self.rows]
        columns = _columns([cell for row in rows if len(row) > 1 for cell in row])
        lines: list[str] = []
        for row in filter(None, rows):
            slots = [bisect_left(columns, cell.start) for cell in row]
            alone = len(row) == 1 and (slots[0] == 0 or len(row[0].text) > 60 or len(columns) < 2)
            if alone or any(cell.holds_table for cell in row):  # page layout, not data
                lines += [line for cell in row for line in cell.lines]
            elif len(columns) > MAX_COLUMNS:
                lines.append(" | ".join(cell.text for cell in row))
            else:
                texts = [""] * (slots[-1] + 1)
                for slot, cell in zip(slots, row, strict=True):
                    texts[slot] = cell.text
                lines.append(" ".join(" | ".join(texts).split()))
        return lines


def _join_fragments(row: list[Cell]) -> list[Cell]:
    if any(cell.holds_table for cell in row):
        return row
    if len(row) == 2 and _MARKER.fullmatch(row[0].text) and _WORD.search(row[1].text):
        first, *rest = row[1].lines
        return [Cell(0, row[1].end, [f"{row[0].text} {first}", *rest])]
    joined: list[Cell] = []
    for cell in row:
        before, text = joined[-1].text if joined else "", cell.text
        opens = _OPENER.fullmatch(before) and not _WORD.search(text) and text != "%" and not _OPENER.fullmatch(text)
        closes = _CLOSER.fullmatch(text) and (before[-1:].isdigit() or before[-1:] in (")", "—", "–"))
        if opens or closes:
            joined[-1] = Cell(joined[-1].start, cell.end, [before + text])
        else:
            joined.append(cell)
    return joined


def _columns(cells: list[Cell]) -> list[int]:
    """The fewest grid positions such that every cell covers one. Spacer columns vanish; blank figures stay blank."""
    columns: list[int] = []
    for end, start in sorted({(cell.end, cell.start) for cell in cells}):
        if not columns or columns[-1] < start:
            columns.append(end - 1)
    return columns
