"""Rows that repeat: harmless when they agree, an error when they do not."""

from collections.abc import Callable, Sequence

import pandas as pd

from finbench.data_fetch.readers.reading import refusal
from finbench.data_fetch.readers.table import place_of


def refuse_conflicts(
    rows: pd.DataFrame, key: Sequence[str], content: Sequence[str], describe: Callable[[pd.Series], str]
) -> None:
    """Raise if rows with one `key` differ in `content`, naming both. The rows carry `Table.places`."""
    distinct = rows[rows.duplicated(list(key), keep=False)].drop_duplicates([*key, *content])
    clashes = distinct[distinct.duplicated(list(key))]
    if len(clashes):
        later = clashes.iloc[0]
        earlier = distinct[(distinct[list(key)] == later[list(key)]).all(axis="columns")].iloc[0]
        differing = next(name for name in content if str(earlier[name]) != str(later[name]))
        raise refusal(place_of(later), f"{describe(later)} is also at {place_of(earlier)}, with another {differing}")
