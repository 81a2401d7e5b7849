"""t3 solved from its sheet alone. It runs in the sandbox, and shares no code with the reference."""

import csv
import json
import math
import statistics
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

FRIDAY = 4
STRIKE_TOLERANCE = 1e-6


class Quote(NamedTuple):
    bid: float
    mid: float


# Valid call quotes by (date, expiration) and then by strike. ISO dates stay text, which sorts in date order.
Chains = dict[tuple[str, str], dict[float, Quote]]


@dataclass
class Call:
    expiration: str
    strike: float
    time_value: float = 0.0

    def intrinsic(self, close: float) -> float:
        return max(close - self.strike, 0.0)


@dataclass
class Ledger:
    sold: int = 0
    exercised: int = 0
    carried: int = 0
    premium: float = 0.0
    slippage: float = 0.0
    wealth: list[float] = field(default_factory=list)


def read_rows(name: str) -> Iterator[dict[str, str]]:
    with (Path("data") / name).open(newline="", encoding="utf-8-sig") as file:
        yield from csv.DictReader(file)


def read_options(root: str) -> tuple[Chains, set[str]]:
    """The valid quotes of the root's calls, and the expirations of all rows."""
    chains: Chains = {}
    expirations = set()
    for row in read_rows("options.csv"):
        expirations.add(row["expiration"])
        if row["root"] != root or row["type"] != "call" or not row["bid"].strip() or not row["ask"].strip():
            continue
        bid, ask = float(row["bid"]), float(row["ask"])
        if ask > 0 and bid <= ask:
            chain = chains.setdefault((row["date"], row["expiration"]), {})
            chain[float(row["strike"])] = Quote(bid, (bid + ask) / 2)
    return chains, expirations


def is_third_friday(day: date) -> bool:
    return day.weekday() == FRIDAY and 15 <= day.day <= 21


def is_monthly(expiration: str, expirations: set[str]) -> bool:
    day = date.fromisoformat(expiration)
    following = day + timedelta(days=1)
    return is_third_friday(day) or (is_third_friday(following) and following.isoformat() not in expirations)


def choose_call(chains: Chains, monthlies: list[str], today: str, target: float) -> Call | None:
    """Step 2's contract. A later expiration never stands in for a nearest one that has no quote."""
    position = bisect_right(monthlies, today)
    if position == len(monthlies):
        return None
    expiration = monthlies[position]
    chain = chains.get((today, expiration), {})
    strikes = [strike for strike, quote in chain.items() if quote.bid > 0 and strike >= target - STRIKE_TOLERANCE]
    return Call(expiration, min(strikes)) if strikes else None


def mark_call(call: Call, chains: Chains, today: str, close: float, ledger: Ledger) -> float:
    """Step 3: the mark, which also refreshes the call's time value or counts a carried day."""
    quote = chains.get((today, call.expiration), {}).get(call.strike)
    if quote is None:
        ledger.carried += 1
        return call.intrinsic(close) + call.time_value
    call.time_value = max(quote.mid - call.intrinsic(close), 0.0)
    return quote.mid


def back_test(closes: dict[str, float], chains: Chains, monthlies: list[str], otm_pct: float) -> Ledger:
    days = sorted(closes)
    ledger = Ledger()
    units = 1 / closes[days[0]]
    call: Call | None = None
    for today in days:
        close = closes[today]
        if call is not None and call.expiration <= today:
            # After a gap, the close that fixes the payoff is older than the one at which it is paid.
            payoff = call.intrinsic(closes[days[bisect_right(days, call.expiration) - 1]])
            ledger.exercised += payoff > 0
            units *= (close - payoff) / close
            call = None
        if call is None:
            call = choose_call(chains, monthlies, today, close * (1 + otm_pct / 100))
            if call is not None:
                quote = chains[today, call.expiration][call.strike]
                units *= close / (close - quote.bid)
                ledger.sold += 1
                ledger.premium += quote.bid / close
                ledger.slippage += (quote.mid - quote.bid) / close
        mark = 0.0 if call is None else mark_call(call, chains, today, close, ledger)
        ledger.wealth.append(units * (close - mark))
    return ledger


def summarise(ledger: Ledger) -> dict[str, float]:
    returns = [after / before - 1 for before, after in pairwise(ledger.wealth)]
    path = [1.0, *ledger.wealth]
    drawdown = max(1 - wealth / peak for wealth, peak in zip(path, accumulate(path, max), strict=True))
    return {
        "calls_sold": ledger.sold,
        "calls_exercised": ledger.exercised,
        "carried_marks": ledger.carried,
        "premium_pct": 100 * ledger.premium,
        "slippage_bps": 10_000 * ledger.slippage,
        "total_return_pct": 100 * (path[-1] - 1),
        "volatility_pct": 100 * math.sqrt(252) * statistics.stdev(returns),
        "max_drawdown_pct": 100 * drawdown,
    }


def main() -> None:
    params = json.loads(Path("parameters.json").read_text())
    closes = {row["date"]: float(row["close"]) for row in read_rows("underlying.csv")}
    chains, expirations = read_options(params["root"])
    monthlies = sorted(expiration for expiration in expirations if is_monthly(expiration, expirations))
    print(json.dumps(summarise(back_test(closes, chains, monthlies, params["otm_pct"]))))


if __name__ == "__main__":
    main()
