"""t2 solved from its sheet alone. It runs in the sandbox, and shares no code with the reference."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

BPS = 10_000


def read_table(name: str) -> pd.DataFrame:
    # Only an empty cell is missing, because NA is a ticker.
    return pd.read_csv(Path("data") / name, dtype={"ticker": str, "date": str}, keep_default_na=False, na_values=[""])


def select_events(news: pd.DataFrame, min_relevance: float, min_sentiment: float) -> pd.DataFrame:
    """Steps 1 to 3: the first relevant item of each story and stock, if its sentiment is strong enough."""
    news = news[news["sentiment"].notna() & (news["relevance"] >= min_relevance)]
    news = news.assign(published=pd.to_datetime(news["published_utc"], utc=True, format="ISO8601"))
    first = news.sort_values(["published", "item_id"]).drop_duplicates(["story_id", "ticker"])
    return first[first["sentiment"].abs() >= min_sentiment]


def day_zero(published: pd.Series, days: pd.Series) -> np.ndarray:
    """Step 4: positions among the trading days, with len(days) for an event that has no day 0."""
    closes = pd.DatetimeIndex(pd.to_datetime(days + " 16:00:00")).tz_localize("America/New_York").tz_convert("UTC")
    return closes.as_unit("us").searchsorted(pd.DatetimeIndex(published).as_unit("us"), side="right")


def abnormal_returns(prices: pd.DataFrame, market: pd.DataFrame, tickers: pd.Index) -> np.ndarray:
    """Step 5: a row for each trading day and a column for each ticker, NaN where missing."""
    stocks = prices.pivot(index="date", columns="ticker", values="adj_close")
    stocks = stocks.reindex(index=market["date"], columns=tickers)
    index = market.set_index("date")["adj_close"]
    return (stocks / stocks.shift() - 1).sub(index / index.shift() - 1, axis=0).to_numpy(dtype=float)


def event_cars(events: pd.DataFrame, prices: pd.DataFrame, market: pd.DataFrame, window: int) -> np.ndarray:
    """Step 6: each event's CAR, NaN for one that is dropped."""
    columns, tickers = pd.factorize(events["ticker"], use_na_sentinel=False)
    # Missing rows after the last day drop both the windows that overrun and the events with no day 0.
    abnormal = np.vstack([abnormal_returns(prices, market, tickers), np.full((window, len(tickers)), np.nan)])
    rows = day_zero(events["published"], market["date"])[:, None] + np.arange(window)
    return abnormal[rows, columns[:, None]].sum(axis=1)


def compare(positive: np.ndarray, negative: np.ndarray) -> dict[str, float]:
    """Step 8: Welch's test."""
    spread = positive.mean() - negative.mean()
    var_pos = positive.var(ddof=1) / len(positive)
    var_neg = negative.var(ddof=1) / len(negative)
    degrees = (var_pos + var_neg) ** 2 / (var_pos**2 / (len(positive) - 1) + var_neg**2 / (len(negative) - 1))
    return {
        "positive_events": len(positive),
        "negative_events": len(negative),
        "positive_mean_bps": BPS * positive.mean(),
        "negative_mean_bps": BPS * negative.mean(),
        "spread_bps": BPS * spread,
        "welch_t": spread / np.sqrt(var_pos + var_neg),
        "welch_df": degrees,
    }


def main() -> None:
    params = json.loads(Path("parameters.json").read_text())
    events = select_events(read_table("news.csv"), params["min_relevance"], params["min_sentiment"])
    cars = event_cars(events, read_table("prices.csv"), read_table("market.csv"), params["window_days"])
    kept = ~np.isnan(cars)
    low, high = np.percentile(cars[kept], [params["winsor_pct"], 100 - params["winsor_pct"]])
    winsorised = cars[kept].clip(low, high)
    is_positive = events["sentiment"].to_numpy()[kept] >= params["min_sentiment"]
    print(json.dumps(compare(winsorised[is_positive], winsorised[~is_positive])))


if __name__ == "__main__":
    main()
