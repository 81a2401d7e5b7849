"""t1 solved from its sheet alone. It runs in the sandbox, and shares no code with the reference."""

import csv
import json
import math
from pathlib import Path
from statistics import fmean, stdev

Prices = dict[str, dict[int, float]]


def monthly_prices(path: Path) -> Prices:
    """Return each ticker's last price in each month, with months numbered consecutively."""
    prices: Prices = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: row["date"]):
            month = 12 * int(row["date"][:4]) + int(row["date"][5:7])
            prices.setdefault(row["ticker"], {})[month] = float(row["adj_close"])
    return prices


def leg_returns(prices: Prices, formation: int, skip: int, size: int) -> tuple[list[float], list[float]]:
    """Return the long and the short leg's returns over the holding months, in date order."""
    months = {month for series in prices.values() for month in series}
    longs: list[float] = []
    shorts: list[float] = []
    for t in range(min(months), max(months) + 1):
        end = t - 1 - skip
        start = end - formation
        signals = {
            ticker: series[end] / series[start] - 1
            for ticker, series in prices.items()
            if all(month in series for month in range(start, t))
        }
        if len(signals) < 2 * size:
            continue
        ranked = [prices[ticker] for _, ticker in sorted((-signal, ticker) for ticker, signal in signals.items())]
        returns = [series[t] / series[t - 1] - 1 if t in series else 0.0 for series in ranked]
        longs.append(fmean(returns[:size]))
        shorts.append(fmean(returns[-size:]))
    return longs, shorts


def max_drawdown(returns: list[float]) -> float:
    """Return the largest fall of wealth from its peak, as a fraction of that peak."""
    wealth = peak = 1.0
    worst = 0.0
    for value in returns:
        wealth *= 1 + value
        peak = max(peak, wealth)
        worst = max(worst, 1 - wealth / peak)
    return worst


def main() -> None:
    """Print the answer as one line of JSON."""
    parameters = json.loads(Path("parameters.json").read_text(encoding="utf-8"))
    prices = monthly_prices(Path("data/prices.csv"))
    longs, shorts = leg_returns(
        prices, parameters["formation_months"], parameters["skip_months"], parameters["leg_size"]
    )
    spreads = [long - short for long, short in zip(longs, shorts, strict=True)]
    mean = 1200 * fmean(spreads)
    volatility = 100 * math.sqrt(12) * stdev(spreads)
    answer = {
        "months": len(spreads),
        "long_mean_pct": 1200 * fmean(longs),
        "short_mean_pct": 1200 * fmean(shorts),
        "spread_mean_pct": mean,
        "spread_volatility_pct": volatility,
        "spread_sharpe": mean / volatility,
        "spread_max_drawdown_pct": 100 * max_drawdown(spreads),
    }
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
