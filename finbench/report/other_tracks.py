"""Tracks of a family that has no chapter of its own, as the plain figures of their rows."""

from collections.abc import Sequence

from finbench.core.undefined import as_json
from finbench.report import cells
from finbench.report.blocks import Cell, Chapter, Column, Exhibit, Section
from finbench.report.cells import MODEL, TRACK
from finbench.report.evidence import Board


def other_chapter(boards: Sequence[Board]) -> Chapter:
    exhibits = []
    for number, board in enumerate(boards):
        rows = [as_json(row) for row in board.scores.rows]
        plain = (name for row in rows for name, value in row.items() if isinstance(value, str | int | float))
        names = [name for name in dict.fromkeys(plain) if name not in ("track", "model")]
        columns = [
            Column(name.replace("_", " ").capitalize(), (name,), not any(isinstance(r.get(name), str) for r in rows))
            for name in names
        ]
        lines = ([board.cell, board.model_cell(row["model"]), *(_cell(row.get(n)) for n in names)] for row in rows)
        exhibits.append(Exhibit(f"other-{number}", board.title, "", cells.table([TRACK, MODEL, *columns], lines)))
    return Chapter(sections=[Section("other", "Other tracks", "", exhibits)])


def _cell(value: object) -> Cell:
    if isinstance(value, bool):
        return cells.text("yes" if value else "no")
    return cells.number(value, ",.6g") if isinstance(value, int | float | None) else cells.text(value)
