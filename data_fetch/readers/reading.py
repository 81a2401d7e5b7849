"""What a reader returns, and the words that its messages share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from finbench.core.errors import InputError
from finbench.core.text import one_line, printable


@dataclass(frozen=True, slots=True)
class Reading:
    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    """One-line things that the user should be told."""


def refusal(place: object, cause: str) -> InputError:
    """The error for a file or a row. It stays one printable line whatever the file holds or is called."""
    return InputError(safe_line(f"{place}: {cause}"))


def safe_line(text: str) -> str:
    return one_line(printable(text), 700)


def quoted(value: object) -> str:
    return f"'{one_line(str(value)[:200], 50)}'"


def some(names: Sequence[str], limit: int = 3) -> str:
    """'A, B, C and 4 more'."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def summarise(notes: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Turn (file, note) pairs into lines, saying once what holds for many files."""
    sources: dict[str, list[str]] = {}
    for source, note in notes:
        sources.setdefault(note, []).append(source)
    lines = [f"{some(list(dict.fromkeys(files)))}: {note}".removeprefix(": ") for note, files in sources.items()]
    return tuple(safe_line(line) for line in lines)
