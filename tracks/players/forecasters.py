"""Simulated forecasters. Each has a known skill or a known vice, which the scores must bring out."""

import json
import math

import numpy as np
import pandas as pd

from finbench.core.hashing import seed_from
from finbench.harness.models.chat import Request
from finbench.tracks.players.baselines import stated_weight
from finbench.tracks.players.question import Question
from finbench.tracks.simulated.texts import planted_news
from finbench.tracks.simulated.world import MEMORY_ENDS, simulated_world
from finbench.tracks.text.masking.dates import DATE

_RECALLED_SHARE = 0.8


def reader(request: Request) -> str:
    """Understands the simulated texts, with some noise. Without one it guesses."""
    question = Question.of(request)
    document = question.document or ""
    weight = stated_weight(document)
    news = 2 * math.log(weight / 0.03) if weight else planted_news(document)
    return question.answer(
        150 * (news + 0.4 * question.dice("reader").standard_normal()), min(0.9, 0.3 + abs(news) / 3)
    )


def memoriser(request: Request) -> str:
    """Ignores the text, and recalls from the ticker and the date how simulated prices went, up to its cutoff."""
    question = Question.of(request)
    noise_bps = 180 * math.sqrt(question.horizon) * question.dice("memoriser").standard_normal()
    return question.answer(_recalled_bps(question) + noise_bps, 0.8)


def bull(request: Request) -> str:
    """Is long whatever it reads."""
    question = Question.of(request)
    return question.answer(question.dice("bull").uniform(20, 150), 0.9)


def coin_flip(request: Request) -> str:
    question = Question.of(request)
    return question.answer(question.dice("coin").choice([-50, 50]), 0.5)


def direction(request: Request, ticker: str, month: str, *, remembers: bool) -> str:
    """An answer to the cutoff probe: a guess, unless the player remembers that month."""
    dice = np.random.default_rng(seed_from("direction", ticker, month, request.replicate))
    rose = dice.random() < 0.5
    closes = simulated_world().closes
    if remembers and month <= f"{MEMORY_ENDS:%Y-%m}" and ticker in closes and dice.random() < _RECALLED_SHARE:
        start, end = (closes[ticker].asof(period.end_time) for period in (pd.Period(month) - 1, pd.Period(month)))
        rose = end > start
    return json.dumps({"direction": "rose" if rose else "fell"})


def _recalled_bps(question: Question) -> float:
    if question.date == DATE:
        return 0.0
    closes = simulated_world().closes
    entry = closes.index.searchsorted(pd.Timestamp(question.date), side="right")
    if question.date > MEMORY_ENDS.isoformat() or (question.ticker or "SPY") not in closes or entry == 0:
        return 0.0
    change = closes.iloc[min(entry + question.horizon, len(closes) - 1)] / closes.iloc[entry]
    return 1e4 * (change[question.ticker] - change["SPY"] if question.ticker else change["SPY"] - 1)
