"""Typed results as flat DataFrames, with the names that --json uses."""

import math
import types
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, Union, get_args, get_origin, get_type_hints

import pandas as pd

from finbench.core.undefined import Undefined, as_json
from finbench.terminal.output import tell


def row_of(record: Any) -> dict[str, Any]:
    """An interval becomes `_low` and `_high`. An undefined number is NaN, and `reasons` says why."""
    row: dict[str, Any] = {}
    reasons = {}
    hints = get_type_hints(type(record))
    for name in (field.name for field in fields(record)):
        value = getattr(record, name)
        if isinstance(value, Undefined):
            reasons[name] = value.reason
        if name.endswith("_ci"):
            row[f"{name}_low"], row[f"{name}_high"] = value if isinstance(value, tuple) else (math.nan, math.nan)
        elif isinstance(value, Undefined):
            row[name] = math.nan if _is_number(hints[name]) else None
        else:
            row[name] = as_json(value) if is_dataclass(value) or isinstance(value, tuple | list | Mapping) else value
    return row | {"reasons": reasons}


def frame_of(rows: Iterable[Mapping[str, Any]], notes: Sequence[str] = (), empty: Sequence[str] = ()) -> pd.DataFrame:
    """`empty` are the columns when there are no rows."""
    listed = list(rows)
    return noted(pd.DataFrame(listed) if listed else pd.DataFrame(columns=list(empty)), notes)


def noted(frame: pd.DataFrame, notes: Sequence[str]) -> pd.DataFrame:
    """How the input was read can change what a number means, so it is shown as well as kept."""
    for note in notes:
        tell(note)
    frame.attrs["notes"] = list(notes)
    return frame


def _is_number(hint: object) -> bool:
    return any(kind in (int, float) for kind in get_args(hint)) and get_origin(hint) in (Union, types.UnionType)
