"""Tables and prose as Markdown, LaTeX and CSV. Whatever a cell says stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from finbench.core.text import inert_cell

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#]|(?<![^\W_])_|_(?![^\W_])|(?<=\w)@|:(?=//)|(?<=www)\.")
_MARKDOWN_OPENING = re.compile(r"^(\d*)([-+=.)])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}"}
    # After a row's \\, a bracket or a star would be read as its argument.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
    | {"Δ": r"$\Delta$", "β": r"$\beta$", "±": r"$\pm$", "×": r"$\times$", "−": "$-$", "→": r"$\to$"}
    | {"≥": r"$\geq$", "≤": r"$\leq$", "²": "$^2$", "…": r"\dots{}", "─": "--"}
)
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_NUMBER = re.compile(r"[-+]?\$?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[-+]?\d+)?%?")


@dataclass(frozen=True)
class Sheet:
    """A table that can stand alone, since a reader may copy it without the lines around it."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int
    """So many columns are text, and the rest figures."""
    labels: Sequence[str]
    """For each row: simulated, built in, and the like."""

    def labelled(self) -> tuple[list[list[str]], list[bool]]:
        """The header and the rows, with a column of labels if any row has one, and which columns are text."""
        lines = [list(self.headers), *map(list, self.rows)]
        is_text = [number < self.words for number in range(len(self.headers))]
        if not any(self.labels):
            return lines, is_text
        return [[*line, label] for line, label in zip(lines, ["labels", *self.labels], strict=True)], [*is_text, True]


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)


def markdown_paragraph(text: str, *, bold: bool) -> str:
    line = markdown_text(" ".join(text.split()))
    return f"**{line}**" if bold else _MARKDOWN_OPENING.sub(r"\1\\\2", line)


def markdown_table(sheet: Sheet) -> str:
    lines, is_text = sheet.labelled()
    header, *rows = ([_set_in(markdown_text(cell), "&emsp;") for cell in line] for line in lines)
    rule = [":--" if text else "--:" for text in is_text]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *rows))


def latex_text(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_LATEX)).replace("--", "-{}-")


def latex_paragraph(text: str, *, bold: bool) -> str:
    line = latex_text(" ".join(text.split()))
    return rf"\noindent\textbf{{{line}}}" if bold else rf"\noindent {line}"


def latex_table(sheet: Sheet) -> str:
    """With the rules of the booktabs package."""
    lines, is_text = sheet.labelled()
    header, *rows = (" & ".join(_set_in(latex_text(cell), r"\quad ") for cell in line) + r" \\" for line in lines)
    opening = rf"\begin{{tabular}}{{{''.join('l' if text else 'r' for text in is_text)}}}"
    return "\n".join([opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"])


def csv_table(sheet: Sheet) -> str:
    """Each row names its subject, table and labels, as rows get sorted and filtered."""
    columns = [[header, *(row[number] for row in sheet.rows)] for number, header in enumerate(sheet.headers)]
    columns[0][1:] = _filled_down(columns[0][1:])
    figures = [part for column in columns[sheet.words :] for part in _without_margins(column)]
    titles = ["table", *[sheet.title] * len(sheet.rows)]
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(
        zip(
            *([inert_cell(cell.strip()) for cell in column] for column in columns[: sheet.words]),
            *([_figure(cell.strip()) for cell in column] for column in figures),
            *(map(inert_cell, column) for column in (titles, ["labels", *sheet.labels])),
            strict=True,
        )
    )
    return written.getvalue().removesuffix("\n")


def _set_in(cell: str, space: str) -> str:
    return space + cell.strip() if cell.startswith(" ") and cell.strip() else cell.strip()


def _filled_down(names: Sequence[str]) -> list[str]:
    """A blank name repeats the one above, and one that is set in is a part of it."""
    filled, above = [], ""
    for name in names:
        above = name if name[:1].strip() else above
        filled.append(f"{above}: {name.strip()}" if above and name.strip() and name != above else above or name)
    return filled


def _without_margins(column: Sequence[str]) -> list[Sequence[str]]:
    """'+0.12 ±0.05' is no number to a spreadsheet, and two columns are."""
    header, *cells = column
    if not any(" ±" in cell for cell in cells):
        return [column]
    values, _, margins = zip(*(cell.partition(" ±") for cell in cells), strict=True)
    return [[header, *values], [f"{header} ±", *margins]]


def _figure(cell: str) -> str:
    return cell.replace(",", "").removeprefix("+") if _NUMBER.fullmatch(cell) else inert_cell(cell)
