"""Validation windows: the four chronological folds, or a stretch of the public part that the researcher names."""

import re
from dataclasses import dataclass

import pandas as pd

from finbench.graders.alpha.folds import chronological
from finbench.graders.alpha.referee import MONTH_DAYS
from finbench.graders.alpha.sample import Span
from finbench.tracks.research.lab import LabError
from finbench.tracks.research.r1.market import Market

FOLDS = "folds"
_PERIOD = r"(19[89]\d|20[01]\d)-\d\d(-\d\d)?"


@dataclass(frozen=True)
class Window:
    name: str
    """`folds`, or its first and last day. Two spellings of one window have the same name."""
    spans: list[Span]
    month: str | None


def read_window(text: str, market: Market) -> Window:
    first, end = market.public.span
    if text == FOLDS:
        return Window(FOLDS, chronological((first, end)), None)
    try:
        if not re.fullmatch(f"{_PERIOD}(:{_PERIOD})?", text):
            raise ValueError
        periods = [pd.Period(part) for part in text.split(":")]
    except ValueError:
        raise LabError(f"--window is {FOLDS}, a month as 1980-03, or days as 1980-03-01:1980-03-20") from None
    start, stop = (market.slot_of(period.start_time) for period in (periods[0], periods[-1] + 1))
    start, stop = max(start, first), min(stop, end)
    if start >= stop or not any(rows.stop > rows.start for rows in market.public.rows((start, stop))):
        raise LabError(f"--window {text} holds no bars; the public bars are those of {_days(market, first, end)}")
    is_short = stop - start <= MONTH_DAYS * 24 * market.facts.bars_an_hour
    month = f"{market.time_of((start + stop) // 2):%Y-%m}" if is_short else None
    return Window(_days(market, start, stop), [(start, stop)], month)


def _days(market: Market, start: int, stop: int) -> str:
    return f"{market.time_of(start):%Y-%m-%d}:{market.time_of(stop - 1):%Y-%m-%d}"
