"""Which capitalised words are names. A dictionary settles some, and the way that texts spell them the rest."""

import gzip
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
FUNCTION_WORDS = frozenset(_LISTS["function"].split())
KNOWN_FIRMS: dict[str, list[str]] = {ticker: names.split(", ") for ticker, names in _LISTS["firms"].items()}
_GENERIC = frozenset(_LISTS["generic"].split()) | FUNCTION_WORDS

WORD = re.compile(r"[^\W\d_][^\W_]*")
_PERIOD = re.compile(r"[QH][1-4]|[A-Z]")
_OPENS_SENTENCE = frozenset(".!?:|•◦*–—-\"“(['‘")
_LONG_DOCUMENT_CHARACTERS = 2_000


@cache
def english() -> frozenset[str]:
    return frozenset(gzip.decompress(Path(__file__).with_name("english.txt.gz").read_bytes()).decode().split())


def is_generic(word: str) -> bool:
    return word.lower() in _GENERIC or word.lower().removesuffix("s") in _GENERIC or bool(_PERIOD.fullmatch(word))


def is_ordinary(word: str) -> bool:
    """In the dictionary, and not spelled like iPhone or BlackRock."""
    return word.lower() in english() and (word[1:].islower() or word.isupper())


@dataclass
class Spelling:
    """How often each word is written in lower case, and how often with a capital that only a name would have."""

    plain: Counter[str] = field(default_factory=Counter)
    capital: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, document: str) -> "Spelling":
        plain = Counter(word for word in WORD.findall(document) if word.islower())
        return cls(plain, Counter(_telling_capitals(document)))

    def add(self, document: "Spelling") -> None:
        """A document has one vote on each word, so that one firm's long filing does not outweigh the rest."""
        for word in document.plain.keys() | document.capital.keys():
            (self.capital if document.is_name(word) else self.plain)[word] += 1

    def is_name(self, lower: str) -> bool:
        return self.capital[lower] > self.plain[lower]


def _telling_capitals(document: str) -> Iterator[str]:
    for line in document.splitlines():
        words = list(WORD.finditer(line))
        lower = [word[0].islower() for word in words if len(word[0]) > 3]
        is_prose = 2 * sum(lower) >= len(lower) > 0
        # In a headline, what follows a name is a verb. In a long document's headings, it is more of the name.
        lists_names = len(document) > _LONG_DOCUMENT_CHARACTERS
        after_name = False
        for word in words:
            if word[0].istitle():
                before = line[max(word.start() - 3, 0) : word.start()].rstrip()[-1:]
                mid_sentence = before and before not in _OPENS_SENTENCE
                if mid_sentence and (is_prose or (lists_names and after_name)):
                    yield word[0].lower()
            after_name = not word[0].islower() and not is_ordinary(word[0]) and not is_generic(word[0])
