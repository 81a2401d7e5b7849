"""t4 solved from its sheet alone. It runs in the sandbox, and shares no code with the reference."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

MIN_STOCKS = 20

# Steps 1 to 4 in one pass, so memory grows with stock-months and not with the file. Cells are read as text because
# a type guessed from the first rows would fail on a later letter code.
MONTHLY_SQL = """
CREATE TABLE monthly AS
WITH daily AS (
    SELECT
        CAST(PERMNO AS BIGINT) AS permno,
        CAST("date" AS DATE) AS day,
        TRY_CAST(RET AS DOUBLE) AS ret,
        TRY_CAST(DLRET AS DOUBLE) AS dlret,
        TRY_CAST(DLSTCD AS DOUBLE) AS dlstcd,
        abs(TRY_CAST(PRC AS DOUBLE)) AS price,
        TRY_CAST(SHROUT AS DOUBLE) AS shares,
        TRY_CAST(SHRCD AS DOUBLE) IN (10, 11) AND TRY_CAST(EXCHCD AS DOUBLE) IN (1, 2, 3) AS in_universe
    FROM read_csv('data/crsp_daily.csv', header = true, all_varchar = true, delim = ',', quote = '"', escape = '"')
), grouped AS (
    SELECT
        permno,
        12 * year(day) + month(day) AS month,
        product(1 + ret) FILTER (isfinite(ret) AND ret >= -1) AS traded_growth,
        max(CASE
            WHEN isfinite(dlret) AND dlret >= -1 THEN dlret
            WHEN dlstcd = 500 OR dlstcd BETWEEN 520 AND 584 THEN CAST($missing_return AS DOUBLE)
            ELSE 0
        END) FILTER (dlstcd >= 200) AS delisting_return,
        -- A row that fails the screen gives 0, since arg_max would skip a NULL and use an earlier row.
        arg_max(CASE
            WHEN in_universe AND price >= $price_floor AND shares > 0 AND isfinite(price * shares) THEN price * shares
            ELSE 0
        END, day) AS cap
    FROM daily
    GROUP BY ALL
)
SELECT
    permno,
    month,
    cap,
    delisting_return IS NOT NULL AS delists,
    coalesce(traded_growth * (1 + delisting_return), traded_growth, 1 + delisting_return, 'NaN'::DOUBLE) AS growth
FROM grouped
"""


class Month(NamedTuple):
    """One calendar month's stocks, in ascending order of PERMNO."""

    permno: np.ndarray
    growth: np.ndarray  # 1 + R(m), NaN if missing
    cap: np.ndarray  # 0 if the month-end record fails step 6
    delists: np.ndarray


class Holding(NamedTuple):
    stocks: int
    loser: float
    winner: float
    value_spread: float
    delisted_returns: list[float]


def load_months(price_floor: float, missing_return: float) -> dict[int, Month]:
    # The working folder is the one place that the sheet says is writable.
    with tempfile.TemporaryDirectory(dir=".") as spill:
        # The limit leaves room in 4 GB for the CSV buffers and the arrays fetched below.
        config: dict[str, Any] = {
            "memory_limit": "1500MB",
            "threads": 2,
            "preserve_insertion_order": False,
            "temp_directory": spill,
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false")
            db.execute(MONTHLY_SQL, {"price_floor": price_floor, "missing_return": missing_return})
            table = db.execute("SELECT * FROM monthly ORDER BY month, permno").fetchnumpy()
    months, starts, sizes = np.unique(table["month"], return_index=True, return_counts=True)
    return {
        int(month): Month(*(np.asarray(table[name][start : start + size]) for name in Month._fields))
        for month, start, size in zip(months, starts, sizes, strict=True)
    }


def look_up(month: Month | None, column: str, permnos: np.ndarray, absent: float) -> np.ndarray:
    """A column's values for the given stocks, with `absent` for those that have no row in the month."""
    if month is None:
        return np.full(len(permnos), absent)
    position = np.searchsorted(month.permno, permnos).clip(max=len(month.permno) - 1)
    return np.where(month.permno[position] == permnos, getattr(month, column)[position], absent)


def hold(months: dict[int, Month], t: int, lookback: int, skip: int) -> Holding | None:
    """Steps 5 to 10 for holding month t, or None if it is left out."""
    previous = months.get(t - 1)
    if previous is None:
        return None
    growth = np.ones(len(previous.permno))
    for formation in range(t - lookback, t - skip):
        growth *= look_up(months.get(formation), "growth", previous.permno, np.nan)
    eligible = (previous.cap > 0) & ~previous.delists & ~np.isnan(growth)
    count = int(eligible.sum())
    if count < MIN_STOCKS:
        return None
    order = np.lexsort((previous.permno[eligible], np.round(growth[eligible] - 1, 10)))
    permnos, caps = previous.permno[eligible][order], previous.cap[eligible][order]
    returns = np.nan_to_num(look_up(months.get(t), "growth", permnos, np.nan) - 1, nan=0.0)
    decile = 10 * np.arange(count) // count + 1
    losers, winners = decile == 1, decile == 10
    value_loser, value_winner = (np.average(returns[side], weights=caps[side]) for side in (losers, winners))
    return Holding(
        stocks=count,
        loser=returns[losers].mean(),
        winner=returns[winners].mean(),
        value_spread=value_winner - value_loser,
        delisted_returns=returns[look_up(months.get(t), "delists", permnos, False)].tolist(),
    )


def summarise(holdings: list[Holding]) -> dict[str, float]:
    losers = np.array([holding.loser for holding in holdings])
    winners = np.array([holding.winner for holding in holdings])
    delisted = [value for holding in holdings for value in holding.delisted_returns]
    spread_mean = 1200 * (winners - losers).mean()
    spread_volatility = 100 * math.sqrt(12) * (winners - losers).std(ddof=1)
    return {
        "months": len(holdings),
        "stock_months": sum(holding.stocks for holding in holdings),
        "loser_mean_pct": 1200 * losers.mean(),
        "winner_mean_pct": 1200 * winners.mean(),
        "spread_mean_pct": spread_mean,
        "spread_volatility_pct": spread_volatility,
        "spread_sharpe": spread_mean / spread_volatility,
        "value_spread_mean_pct": 1200 * float(np.mean([holding.value_spread for holding in holdings])),
        "delisted_mean_pct": 100 * float(np.mean(delisted)) if delisted else 0.0,
    }


def main() -> None:
    params = json.loads(Path("parameters.json").read_text())
    months = load_months(params["price_floor_usd"], params["missing_delisting_return"])
    holdings = [
        hold(months, t, params["lookback_months"], params["skip_months"]) for t in range(min(months), max(months) + 1)
    ]
    print(json.dumps(summarise([holding for holding in holdings if holding is not None])))


if __name__ == "__main__":
    main()
