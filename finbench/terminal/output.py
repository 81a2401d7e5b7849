"""The one way to the terminal. Everything is printed as text: no markup, and no control characters."""

import json
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rich.console import Console
from rich.text import Text

from finbench.core.text import printable
from finbench.core.undefined import Undefined, as_json
from finbench.terminal import formats
from finbench.terminal.fitting import fitted

results = Console(markup=False, emoji=False, highlight=False)
messages = Console(markup=False, emoji=False, highlight=False, stderr=True)

NO_VALUE = "n/a"
_TABLES = {"markdown": formats.markdown_table, "latex": formats.latex_table, "csv": formats.csv_table}
_PARAGRAPHS = {"markdown": formats.markdown_paragraph, "latex": formats.latex_paragraph}
_SIMULATED = re.compile(r"[\[(](simulated [^\])]+)[\])]")
_OWN_MODEL = re.compile(r"(?<![\w/])(?:builtin|python)/[\w.-]*\w")


@dataclass
class _Page:
    format: str = "terminal"
    headings: list[str] = field(default_factory=list)
    """Those that the next table stands under."""
    has_table: bool = False


_pages = [_Page()]


@contextmanager
def printing_as(format: str) -> Iterator[None]:
    """In markdown and latex, prose is escaped too. In csv it goes to standard error."""
    _pages.append(_Page(format))
    try:
        yield
    finally:
        _pages.pop()


def say(text: str = "", style: str = "") -> None:
    """Print a line as it is, so that a path or a command can be copied."""
    format = _pages[-1].format
    if format == "terminal":
        results.print(Text(printable(text), style), soft_wrap=True)
    elif format == "csv":
        if text.strip():
            tell(text, style)
    elif text.strip():
        print(_PARAGRAPHS[format](printable(text), bold="bold" in style), end="\n\n")


def paragraph(text: str, style: str = "", indent: int = 0) -> None:
    """Wrap to the terminal, with the later lines set in."""
    margin = " " * indent
    wrapper = textwrap.TextWrapper(
        results.width, margin, margin or "  ", break_long_words=False, break_on_hyphens=False
    )
    unbroken = _SIMULATED.sub(lambda label: label[0].replace(" ", "\xa0", 1), text)
    say(wrapper.fill(unbroken).replace("simulated\xa0", "simulated "), style)


def heading(text: str, style: str = "bold", *, minor: bool = False) -> None:
    """The title of the tables that follow. Outside the terminal, its [simulated ...] goes into each of their rows."""
    page = _pages[-1]
    page.headings = [*page.headings[: int(minor)], " ".join(printable(text).split())]
    paragraph(text, style)


def tell(text: str, style: str = "dim") -> None:
    messages.print(Text(printable(text), style), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(as_json(value), indent=2, allow_nan=False))


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[str]],
    words: int = 1,
    whole: Sequence[int] = (),
    simulated: Sequence[bool] = (),
) -> None:
    """The first `words` columns are text, which may wrap unless it is to stay `whole`. The rest are figures.

    `simulated` marks the rows that rest on simulated data, where no heading can say it of them all.
    """
    # A line break in a name could pass for another row.
    lines = [[re.sub(r"[\t\n]", " ", printable(cell)) for cell in row] for row in rows]
    _print_table([printable(header) for header in headers], lines, words, whole, simulated or [False] * len(lines))


def _print_table(
    headers: list[str], lines: list[list[str]], words: int, whole: Sequence[int], simulated: Sequence[bool]
) -> None:
    page = _pages[-1]
    if page.format == "terminal":
        for number, table in enumerate(fitted(headers, lines, words, whole, results.width)):
            if number:
                say()
            results.print(table)
        return
    title = ": ".join(page.headings)
    labels = _labels(title, [line[:words] for line in lines], simulated)
    sheet = formats.Sheet(title, [" ".join(header.split()) for header in headers], lines, words, labels)
    if page.format == "csv":
        print("\n" * page.has_table + _TABLES[page.format](sheet))
    else:
        print(_TABLES[page.format](sheet), end="\n\n")
    page.has_table = True


def _labels(title: str, names: Sequence[Sequence[str]], simulated: Sequence[bool]) -> list[str]:
    from finbench.tracks.players.roster import label_of

    labels, above = [], ""
    for cells, is_simulated in zip(names, simulated, strict=True):
        subject = " ".join(cells)
        above = subject if subject[:1].strip() else above
        found = [*_SIMULATED.findall(title), *["simulated data"] * is_simulated]
        found += map(label_of, _OWN_MODEL.findall(f"{title} {above} {subject}"))
        labels.append("; ".join(filter(None, dict.fromkeys(found))))
    return labels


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
