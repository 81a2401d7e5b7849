"""Bars as the statistics see them: flat arrays, sorted by symbol and then by time."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

Span = tuple[int, int]
"""From one slot up to, and not including, another."""


@dataclass(frozen=True)
class Sample:
    edges: np.ndarray
    """The first row of each symbol, and then the number of rows."""
    slot: np.ndarray
    """Each row's time, in bars since the data began."""
    close: np.ndarray
    target: np.ndarray
    """NaN where there is none."""
    horizon: int
    bars_an_hour: int

    def __len__(self) -> int:
        return len(self.slot)

    @property
    def symbols(self) -> list[slice]:
        return [slice(int(first), int(end)) for first, end in pairwise(self.edges)]

    @property
    def span(self) -> Span:
        held = [rows for rows in self.symbols if rows.stop > rows.start]
        return min(int(self.slot[r.start]) for r in held), max(int(self.slot[r.stop - 1]) for r in held) + 1

    def rows(self, span: Span) -> list[slice]:
        """Each symbol's rows within `span`."""
        return [slice(*(int(own.start + i) for i in np.searchsorted(self.slot[own], span))) for own in self.symbols]

    def within(self, span: Span) -> "Sample":
        rows = self.rows(span)
        edges = np.cumsum([0, *(own.stop - own.start for own in rows)])
        slot, close, target = (np.concatenate([a[own] for own in rows]) for a in (self.slot, self.close, self.target))
        return Sample(edges, slot, close, target, self.horizon, self.bars_an_hour)
