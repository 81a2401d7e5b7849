"""b5's events: each fund's largest purchases of a quarter, told from its 13F filings.

A 13F reports positions, not trades. Splits, mergers, spin-offs, new CUSIPs and late disclosures all raise a share
count without a purchase, so each is taken out before the adds are ranked.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from finbench.core.hashing import digest
from finbench.tracks.text.books import Book, Position, Quotes, known_book, share_rows
from finbench.tracks.text.corporate_actions import received_not_bought, split_ratio

_DTYPES = {"id": "str", "ticker": "str", "published_at": "datetime64[us, UTC]", "date_only": "bool", "kind": "str"}
_DTYPES |= {"fund": "str", "quarter": "str", "is_new": "bool"}
_DTYPES |= dict.fromkeys(["shares_added", "shares_held", "added_usd", "value_usd", "weight", "increase"], "float64")


@dataclass(frozen=True, slots=True)
class Adds:
    events: pd.DataFrame
    excluded: dict[str, int] = field(default_factory=dict)
    """How many positions were left out, by reason."""


@dataclass(frozen=True, slots=True)
class _Add:
    position: Position
    shares_before: float
    """In this quarter's shares, after any split."""

    @property
    def shares(self) -> float:
        return self.position.shares - self.shares_before

    @property
    def usd(self) -> float:
        return self.shares * self.position.price_usd


def top_adds(holdings: pd.DataFrame, prices: pd.DataFrame, per_fund: int = 5) -> Adds:
    """The `per_fund` largest adds by dollars in each fund's quarter, from tables as the readers return them.

    An add that has no ticker keeps its rank and is counted as excluded: the sixth largest never stands in for it.
    """
    quotes = Quotes(prices, set(holdings["ticker"]))
    excluded: Counter[str] = Counter()
    rows = share_rows(holdings, quotes, excluded)
    events = []
    for fund, filings in rows.groupby("fund"):
        quarters = dict(list(filings.groupby("quarter")))
        for quarter, filed in quarters.items():
            originals = filed[~filed["is_amendment"]]
            excluded["disclosed only in an amendment"] += len(
                set(filed["security"]) - set(originals["security"]) - {""}
            )
            # Filing again without marking it as an amendment does not make the first filing any less public.
            originals = originals[originals["accession"] == originals.groupby("filer")["accession"].transform("first")]
            if originals.empty:
                continue
            last = originals.loc[originals["published_at"].idxmax()]
            earlier = quarters.get(str(pd.Period(quarter) - 1), filed.iloc[:0])
            before, now = known_book(earlier, last["published_at"]), known_book(originals, last["published_at"])
            comparable = known_book(originals[originals["filer"].isin(before.filers)], last["published_at"])
            excluded["no filing for the quarter before"] += len(now.positions) - len(comparable.positions)
            adds = _adds(before, comparable, quotes, excluded)
            total_usd = sum(position.value_usd for position in now.positions.values())
            for add in sorted(adds, key=lambda add: (-add.usd, add.position.security))[:per_fund]:
                held = now.positions[add.position.security]
                if not held.ticker:
                    excluded["a top add with no ticker"] += 1
                    continue
                events.append(
                    {
                        "id": digest("13F", fund, quarter, held.security)[:16],
                        "ticker": held.ticker,
                        "published_at": last["published_at"],
                        "date_only": last["date_only"],
                        "kind": "",
                        "fund": now.name,
                        "quarter": quarter,
                        "is_new": not add.shares_before,
                        "shares_added": add.shares,
                        "shares_held": held.shares,
                        "added_usd": add.usd,
                        "value_usd": held.value_usd,
                        "weight": held.value_usd / total_usd,
                        "increase": add.shares / add.shares_before if add.shares_before else np.nan,
                    }
                )
    table = pd.DataFrame(events, columns=list(_DTYPES)).astype(_DTYPES)
    table = table.sort_values(["published_at", "fund", "added_usd", "id"], ascending=[True, True, False, True])
    return Adds(table.reset_index(drop=True), dict((+excluded).most_common()))


def _adds(before: Book, now: Book, quotes: Quotes, excluded: Counter[str]) -> list[_Add]:
    adds = []
    for security, position in now.positions.items():
        add = _Add(position, 0)
        if earlier := before.positions.get(security):
            ratio = split_ratio(earlier, position, quotes)
            if ratio is None:
                excluded["could be a split or another change in the shares"] += position.shares > earlier.shares
                continue
            add = _Add(position, earlier.shares * ratio)
            # Splits settle fractions of a share in cash, lot by lot.
            if ratio != 1 and add.shares < max(2, 1e-4 * position.shares):
                excluded["a split, with no purchase"] += position.shares > earlier.shares
                continue
        if add.shares < 1 or add.usd <= 0:
            continue
        if reason := received_not_bought(position, add.shares, before, now, quotes):
            excluded[reason] += 1
        else:
            adds.append(add)
    return adds
