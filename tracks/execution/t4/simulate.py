"""A simulated market in the layout of CRSP's daily stock file, written a few stocks at a time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from finbench.data_fetch.streaming import connect, literal
from finbench.tracks.execution.t4.sizes import SESSIONS_A_MONTH, Size
from finbench.tracks.simulated.market import fat_tailed, market_returns

_BATCH_CELLS = 250_000
_LISTED_SHARE = 0.74
"""The share of the simulated stocks that is listed on an average day."""
_FIRST_PERMNO = 10_001

# The columns that the task does not need are there to be skipped, as in a real download.
_AS_CRSP = """
SELECT permno AS PERMNO, day AS date, shrcd AS SHRCD, exchcd AS EXCHCD, 1000 + permno * 37 % 8000 AS SICCD,
    cusip AS NCUSIP, ticker AS TICKER, name AS COMNAM, ticker AS TSYMBOL, 110000 + permno * 7919 % 800000 AS NAICS,
    ['N', 'A', 'Q', 'R'][exchcd] AS PRIMEXCH, if(cents IS NULL, 'H', 'A') AS TRDSTAT, 'R' AS SECSTAT,
    permno + 40000 AS PERMCO, cusip AS CUSIP, dlstcd AS DLSTCD,
    coalesce((dlret::DECIMAL(9, 6))::VARCHAR,
        CASE WHEN dlstcd = 100 THEN 'A' WHEN dlstcd > 0 THEN ['S', 'T', 'P'][1 + permno % 3] END) AS DLRET,
    price - tick AS BIDLO, price + tick + tick AS ASKHI, if(quoted, -price, price) AS PRC, if(quoted, 0, volume) AS VOL,
    CASE code WHEN 0 THEN ret WHEN 1 THEN 'C' WHEN 2 THEN 'B' WHEN 3 THEN '-99.0' WHEN 4 THEN '-66.0' END AS RET,
    price - tick AS BID, price + tick AS ASK, shrout AS SHROUT, price AS OPENPRC, if(code = 0, ret, NULL) AS RETX,
    market AS vwretd, market AS sprtrn
FROM (
    SELECT *, cents * 0.01000 AS price, 0.01000 AS tick, (ret_millionths * 0.000001)::VARCHAR AS ret,
        market_millionths * 0.000001 AS market
    FROM batches
)
"""


def simulate(rng: np.random.Generator, size: Size, path: Path) -> None:
    start = pd.Timestamp(int(rng.integers(1985, 2004)), int(rng.integers(1, 13)), 1)
    weekdays = pd.bdate_range(start, start + pd.DateOffset(months=size.months), inclusive="left")
    days = weekdays[rng.random(len(weekdays)) > 0.035].to_numpy().astype("datetime64[D]")
    batches = _batches(rng, days, round(size.stocks / _LISTED_SHARE))
    first = next(batches)
    with connect(path.parent) as connection:
        # With one thread, DuckDB writes each batch before it asks for the next.
        connection.execute("SET threads = 1")
        connection.register("batches", pa.RecordBatchReader.from_batches(first.schema, chain([first], batches)))
        connection.execute(f"COPY ({_AS_CRSP}) TO {literal(path.resolve())} (FORMAT csv, HEADER)")


def _batches(rng: np.random.Generator, days: np.ndarray, stocks: int) -> Iterator[pa.RecordBatch]:
    market = market_returns(rng, len(days))
    permnos = _FIRST_PERMNO + np.sort(rng.choice(80_000, stocks, replace=False))
    for some in np.array_split(permnos, 1 + stocks * len(days) // _BATCH_CELLS):
        yield _batch(rng, days, market, some)


def _batch(rng: np.random.Generator, days: np.ndarray, market: np.ndarray, permnos: np.ndarray) -> pa.RecordBatch:
    """Every array here is stocks by days, or broadcasts to it."""
    count, length = shape = len(permnos), len(days)
    day = np.arange(length)

    def share(probability: float) -> np.ndarray:
        return rng.random((count, 1)) < probability

    def moment() -> np.ndarray:
        return rng.integers(0, length, (count, 1))

    def code(values: list[int], odds: list[float]) -> np.ndarray:
        """A code that a tenth of the stocks draw again one day."""
        codes = rng.choice(values, (count, 2), p=odds)
        return np.take_along_axis(codes, (share(0.1) & (day > moment())).astype(int), axis=1)

    first = np.where(share(0.3), moment(), 0)
    last = np.where(share(0.3), rng.integers(first, length), length - 1)
    returns = _returns(rng, market, count)
    cents = np.clip(rng.lognormal(7.7, 0.9, (count, 1)) * np.cumprod(1 + returns, axis=1), 1, 1e8).round()
    cents[(abs(cents - 500) < 15) & (rng.random(shape) < 0.5)] = 500

    halt = moment()
    halted = share(0.12) & (day >= halt) & (day < halt + rng.integers(5, 70, (count, 1)))
    unpriced = halted | (rng.random(shape) < 0.003)
    missing = np.where(unpriced, np.where(halted, 2, rng.integers(3, 6, shape)), 0)
    missing[(day == first) & (first > 0)] = 1
    gap = moment()
    absent = share(0.04) & (day >= gap) & (day < gap + 3 * SESSIONS_A_MONTH) & (day != last)

    reason = rng.choice([231, 233, 331, 450, 500, 552, 560, 574, 584], (count, 1))
    dlstcd = np.where(last == length - 1, 100, reason)
    failed = dlstcd >= 500
    dlret = np.where(failed, rng.uniform(-1, 0, (count, 1)), rng.normal(0.02, 0.05, (count, 1)))
    unknown = (dlstcd == 100) | np.where(failed, share(0.5), share(0.15))

    kept = (day >= first) & (day <= last) & ~absent
    stock = np.nonzero(kept)[0]

    def column(values: np.ndarray, blank: np.ndarray | None = None, kind: type = np.int32) -> pa.Array:
        mask = None if blank is None else np.broadcast_to(blank, shape)[kept]
        return pa.array(np.broadcast_to(values, shape)[kept].astype(kind), mask=mask)

    def label(pattern: str) -> pa.Array:
        return pa.array([pattern.format(permno) for permno in permnos]).take(stock)

    return pa.record_batch(
        {
            "permno": column(permnos[:, None]),
            "day": pa.array(np.broadcast_to(days, shape)[kept]),
            "shrcd": column(code([10, 11, 12, 18, 31, 73], [0.1, 0.7, 0.05, 0.04, 0.05, 0.06])),
            "exchcd": column(np.where(halted, -2, code([1, 2, 3, 4], [0.32, 0.1, 0.5, 0.08]))),
            "cusip": label("S{}10"),
            "ticker": label("S{}"),
            "name": label("SIMULATED HOLDINGS {}, INC"),
            "dlstcd": column(dlstcd, day != last),
            "dlret": column(dlret, (day != last) | unknown, float),
            "cents": column(cents, unpriced),
            "quoted": column(rng.random(shape) < np.where(share(0.25), 0.4, 0.01), kind=bool),
            "volume": column(rng.integers(100, 2_000_000, shape), unpriced),
            "code": column(missing),
            "ret_millionths": column((returns * 1e6).round()),
            "market_millionths": column((market * 1e6).round()),
            "shrout": column(rng.lognormal(10, 1.1, (count, 1)) * 1.04 ** (day // 252) + 1),
        }
    )


def _returns(rng: np.random.Generator, market: np.ndarray, count: int) -> np.ndarray:
    """Slow trends give momentum. Second share classes move with the first for a time, which gives exact ties."""
    length = len(market)
    trends = rng.normal(0.0001, 0.0007, (count, length // 378 + 1)).repeat(378, axis=1)[:, :length]
    noise = fat_tailed(rng, rng.uniform(0.012, 0.035, (count, 1)), (count, length))
    returns = rng.uniform(0.5, 1.6, (count, 1)) * market + trends + noise
    for twin in np.flatnonzero(rng.random(count - 1) < 0.06):
        parting = rng.integers(length // 2, length)
        returns[twin + 1, :parting] = returns[twin, :parting]
    return returns
