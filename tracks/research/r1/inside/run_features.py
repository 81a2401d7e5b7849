"""Computes the features of features.py on the public bars, and then on the referee's three probes.

    python run_features.py MOST PROBE_ROWS [NAME...]

Writes names.json, and for each feature a file of single-precision numbers. With no names, every public function of the
file is a feature.
"""

import inspect
import json
import runpy
import sys
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

Market = dict[str, pd.DataFrame]
PRICES = ["open", "high", "low", "close"]
QUOTED = {"quote_volume": "volume", "taker_buy_quote_volume": "taker_buy_volume"}


def values(name: str, feature: Callable, market: Market) -> Iterator[np.ndarray]:
    wants_market = "market" in inspect.signature(feature).parameters
    for bars in market.values():
        others = {"market": {symbol: own.copy(deep=False) for symbol, own in market.items()}} if wants_market else {}
        given = np.asarray(feature(bars.copy(deep=False), **others), float)
        if given.shape != (len(bars),):
            sys.exit(f"{name} returned shape {given.shape} for {len(bars)} rows")
        with np.errstate(over="ignore"):
            yield given.astype(np.float32)


def mixed(clock: pd.DataFrame, prices: pd.DataFrame, liquidity: pd.DataFrame) -> pd.DataFrame:
    """The times of one period, with the prices of a second and the trading of a third."""
    bars = liquidity.assign(open_time=clock["open_time"], **prices[PRICES])
    for quoted, base in QUOTED.items():
        if quoted in bars:
            paid = (prices[quoted] / prices[base]).where(prices[base] > 0) if base in bars else prices["close"]
            size = liquidity[base] if base in bars else liquidity[quoted] / liquidity["close"]
            bars[quoted] = size * paid.fillna(prices["close"])
    return bars


def probes(market: Market, rows: int) -> list[Market]:
    """The last rows as they are, with earlier prices, and with earlier trading."""
    late = {symbol: bars.iloc[-rows:].reset_index(drop=True) for symbol, bars in market.items()}
    early = {symbol: bars.iloc[:rows].reset_index(drop=True) for symbol, bars in market.items()}
    sources = ((late, late), (early, late), (late, early))
    return [{s: mixed(late[s], prices[s], liquidity[s]) for s in market} for prices, liquidity in sources]


def main(most: int, probe_rows: int, names: list[str]) -> None:
    defined = runpy.run_path("features.py", run_name="features")
    own = [name for name, f in defined.items() if inspect.isfunction(f) and f.__module__ == "features"]
    names = names or [name for name in own if not name.startswith("_")]
    if missing := [name for name in names if not callable(defined.get(name))]:
        sys.exit(f"the file defines no function {missing[0]}")
    if not 0 < len(names) <= most:
        sys.exit(f"the file defines {len(names)} features; a call takes from 1 to {most}")
    table = pd.read_parquet("data/bars.parquet").drop(columns="target")
    rows = table.groupby("symbol").indices
    market = {symbol: table.iloc[at[0] : at[-1] + 1].reset_index(drop=True) for symbol, at in rows.items()}
    markets = [market, *probes(market, probe_rows)]
    for number, name in enumerate(names):
        with open(f"{number}.f4", "wb") as file:
            for each in markets:
                for part in values(name, defined[name], each):
                    part.tofile(file)
    with open("names.json", "w") as listing:
        json.dump(names, listing)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
