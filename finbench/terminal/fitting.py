"""Fitting a table to the terminal's width. Names may wrap, but a figure is never cut."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

_GAP = 2
_NARROWEST_NAME = 10


def fitted(
    headers: Sequence[str], lines: Sequence[Sequence[str]], words: int, whole: Sequence[int], width: int
) -> Iterator[Table]:
    """One table, or where even wrapped names leave too little room, several that each repeat the names."""
    columns = [list(column) for column in zip(headers, *lines, strict=True)]
    widths = [max(cell_len(part) for cell in column for part in cell.split("\n")) for column in columns]
    wrapping = [n for n in range(words) if n not in whole or widths[n] > width // 3]
    least = [min(own, _NARROWEST_NAME) if number in wrapping else own for number, own in enumerate(widths)]
    for chosen in _groups(least, words, width):
        given = {number: widths[number] for number in chosen}
        while _span(list(given.values())) > width and any(given[number] > 1 for number in wrapping):
            given[max(wrapping, key=given.__getitem__)] -= 1
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for number in chosen:
            side = "left" if number < words else "right"
            table.add_column(Text(headers[number]), justify=side, overflow="fold", width=given[number])  # type: ignore[arg-type]
        for line in lines:
            table.add_row(*(Text(_broken(line[number], given[number])) for number in chosen))
        yield table


def _groups(widths: Sequence[int], words: int, width: int) -> list[list[int]]:
    groups = [list(range(words))]
    for number in range(words, len(widths)):
        if len(groups[-1]) > words and _span([widths[n] for n in (*groups[-1], number)]) > width:
            groups.append(list(range(words)))
        groups[-1].append(number)
    return groups


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _broken(name: str, width: int) -> str:
    """A model's name reads better broken after its provider than in the middle of a word."""
    return name.replace("/", "/\n ", 1) if cell_len(name) > width and " " not in name.strip() else name
