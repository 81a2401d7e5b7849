"""Bars as arrays of times by assets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from finbench.core.errors import InputError
from finbench.core.text import counted
from finbench.graders.factors.operators import FIELDS

MAX_CELLS = 100_000_000
"""Times by assets: 800 MB for each field."""


@dataclass(frozen=True)
class Panel:
    times: np.ndarray
    """When each bar opens, in UTC. A row for each time at which any asset has a bar."""
    symbols: tuple[str, ...]
    fields: Mapping[str, np.ndarray]
    """Contiguous float64, NaN where missing. `close` is always there."""
    universe: np.ndarray | None = None
    """Which assets are ranked and scored on each bar. None is all."""
    origin: int = 0
    """The first row's number since 1970. Rolling sums are grouped by it, so they round alike wherever data starts."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.times), len(self.symbols)

    def rows(self, first: int, last: int) -> "Panel":
        fields = {name: values[first:last] for name, values in self.fields.items()}
        universe = None if self.universe is None else self.universe[first:last]
        return replace(self, times=self.times[first:last], fields=fields, universe=universe, origin=self.origin + first)

    def forward_returns(self, delay: int = 0) -> np.ndarray:
        """The close-to-close return of the next bar, or of the one `delay` after it. NaN outside the universe."""
        close, later = self.fields["close"], np.full(self.shape, np.nan)
        if (rows := len(close) - 1 - delay) > 0:
            np.divide(close[1 + delay :], close[delay:-1], out=later[:rows])
            later -= 1
        if self.universe is not None:
            later[~self.universe] = np.nan
        return later


def available_fields(columns: Iterable[str]) -> list[str]:
    return [name for name in FIELDS if name in {*columns, "vwap", "returns"}]


def panel_of(bars: pd.DataFrame, length: pd.Timedelta, wanted: Iterable[str] | None = None) -> Panel:
    """From a tidy table of bars of one `length`, with the `wanted` fields or all that it can give."""
    row, times = pd.factorize(bars["open_time"].to_numpy("datetime64[us]"), sort=True)
    column, symbols = pd.factorize(bars["symbol"], sort=True)
    if len(times) * len(symbols) > MAX_CELLS:
        raise InputError(f"{len(times):,} times by {len(symbols):,} symbols is past the limit of {MAX_CELLS:,} cells")
    cell = row * len(symbols) + column

    def spread(name: str) -> np.ndarray:
        values = np.full((len(times), len(symbols)), np.nan)
        if name == "returns":
            close = spread("close")
            values[1:] = close[1:] / close[:-1] - 1
        else:
            values.reshape(-1)[cell] = _vwap(bars) if name == "vwap" else bars[name].to_numpy(float)
        return values

    known = available_fields(bars.columns)
    if absent := sorted(set(wanted or ()) - set(known)):
        raise no_field(absent[0], known)
    fields = {name: spread(name) for name in known if wanted is None or name in {*wanted, "close"}}
    origin = int((times[0] - np.datetime64(0, "us")) // length.to_timedelta64())
    return Panel(times, tuple(map(str, symbols)), fields, origin=origin)


def gap_notes(panel: Panel, length: pd.Timedelta) -> list[str]:
    gaps = int((np.diff(panel.times) > 1.5 * length.to_timedelta64()).sum())
    return [f"{counted(gaps, 'gap')} where no symbol has a bar: windows and the next bar reach across"] * (gaps > 0)


def no_field(name: str, known: Iterable[str]) -> InputError:
    return InputError(f"these bars have no {name}; their fields are {', '.join(known)}")


def _vwap(bars: pd.DataFrame) -> np.ndarray:
    """Without quote volume, the typical price stands in."""
    if "quote_volume" in bars:
        return (bars["quote_volume"] / bars["volume"].where(bars["volume"] > 0)).to_numpy(float)
    return ((bars["high"] + bars["low"] + bars["close"]) / 3).to_numpy(float)
