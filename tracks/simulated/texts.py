"""Readable texts built from sentences of known strength."""

import math
import tomllib
from pathlib import Path

import numpy as np

_PHRASES: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("phrases.toml").read_text(encoding="utf-8")
)
_STRENGTHS = {
    sentence: strength
    for subject in _PHRASES.values()
    for topic in subject.values()
    for strength, sentence in enumerate(topic, start=-2)
}


def write_text(rng: np.random.Generator, subject: str, sentences: int) -> str:
    topics = list(_PHRASES[subject].values())
    return " ".join(topics[topic][rng.integers(5)] for topic in rng.permutation(len(topics))[:sentences])


def planted_news(text: str) -> float:
    """How good a simulated text's news is, in standard deviations. Any other text has none."""
    strengths = [strength for sentence, strength in _STRENGTHS.items() if sentence in text]
    return sum(strengths) / math.sqrt(2 * len(strengths)) if strengths else 0.0
