"""Fixed rules that work on real text and cost nothing."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from finbench.harness.models.chat import Request
from finbench.tracks.players.question import Question

_LISTS = {
    name: frozenset(words.split())
    for name, words in tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8")).items()
}
NEGATION_REACH = 3


def lexicon(request: Request) -> str:
    question = Question.of(request)
    score = tone(question.document or "")
    return question.answer(100 * score, abs(score))


def lexicon_bps(document: str) -> float:
    """What `lexicon` answers to a prompt with this document."""
    return round(100 * tone(document), 3)


def position_weight(request: Request) -> str:
    """The more of a fund a position is, the better: one basis point for each basis point of weight."""
    question = Question.of(request)
    return question.answer(1e4 * stated_weight(question.document or ""), 0.5)


def from_run(_: Request) -> str:
    """Stands in for the rules in tracks/text/rules.py, which a track works out without sending a prompt."""
    return "This baseline needs a run's prices and earlier outcomes, and cannot answer from a prompt."


def stated_weight(document: str) -> float:
    stated = re.search(r"^Portfolio weight: (\d+\.\d+)%$", document, re.MULTILINE)
    return float(stated[1]) / 100 if stated else 0.0


def tone(text: str) -> float:
    """(good − bad) / (good + bad + 1), where a negation just before a word, in its clause, turns it round."""
    net = count = 0
    negated_until = -1
    for place, word in enumerate(re.findall(r"[a-z']+|[.,;:!?]", text.lower().replace("’", "'"))):
        if word in _LISTS["negations"]:
            negated_until = place + NEGATION_REACH
        elif word in ".,;:!?":
            negated_until = -1
        elif polarity := _polarity(word):
            net += -polarity if place <= negated_until else polarity
            count += 1
    return net / (count + 1)


@lru_cache(maxsize=100_000)
def _polarity(word: str) -> int:
    forms = {word, *(f"{word[:length]}*" for length in range(3, min(len(word), 20) + 1))}
    return bool(forms & _LISTS["positive"]) - bool(forms & _LISTS["negative"])
