"""The one way to the terminal. Everything is printed as text: no markup, and no control characters."""

import json
import math
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from finbench.core.text import printable
from finbench.core.undefined import Undefined, as_json

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)

NO_VALUE = "n/a"
_SHORT_NAME = 17


def say(text: str = "", style: str = "") -> None:
    """Print a line as it is, so that a path or a command can be copied."""
    results.print(Text(printable(text), style), soft_wrap=True)


def paragraph(text: str, style: str = "", indent: int = 0) -> None:
    """Wrap to the terminal, with the later lines set in."""
    margin = " " * indent
    wrapper = textwrap.TextWrapper(
        results.width, margin, margin or "  ", break_long_words=False, break_on_hyphens=False
    )
    say(wrapper.fill(text), style)


def tell(text: str, style: str = "dim") -> None:
    messages.print(Text(printable(text), style), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(as_json(value), indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1, whole: Sequence[int] = ()
) -> None:
    """The first `words` columns are text, which may wrap unless it is to stay `whole`. The rest are figures."""
    lines = [[printable(cell) for cell in row] for row in rows]
    if sum(max(map(len, column)) + 2 for column in zip(headers, *lines, strict=True)) - 2 > results.width:
        # A model's name reads better broken after its provider than in the middle of a word.
        longest = [max(map(len, column)) for column in zip(headers, *lines, strict=True)][:words]
        widest = longest.index(max(longest))
        for line in lines:
            line[widest] = line[widest].replace("/", "/\n ", 1) if len(line[widest]) > _SHORT_NAME else line[widest]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for number, header in enumerate(headers):
        if number < words:
            table.add_column(header, overflow="fold", no_wrap=number in whole)
        else:
            table.add_column(header, justify="right", no_wrap=True)
    for line in lines:
        table.add_row(*map(Text, line))
    results.print(table)


def figure(value: float | Undefined | None, style: str) -> str:
    return NO_VALUE if value is None or isinstance(value, Undefined) else format(value, style)


def interval(ends: tuple[float, float] | Undefined, style: str) -> str:
    return NO_VALUE if isinstance(ends, Undefined) else f"[{ends[0]:{style}}, {ends[1]:{style}}]"


def percent(share: float | Undefined) -> str:
    """Never rounds up to 100% or down to 0%, which would hide a failure or a success."""
    if isinstance(share, Undefined):
        return NO_VALUE
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def dollars(usd: float | Undefined | None) -> str:
    if usd is None or isinstance(usd, Undefined):
        return "unknown"
    # Small costs keep two significant digits, so that a cheap model never looks free.
    return f"${usd:,.{max(2, 1 - math.floor(math.log10(usd)))}f}" if usd > 0 else "$0"
