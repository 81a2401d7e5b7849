"""A document with its firm as [company], every other name as [name], and every date as [date]."""

import re
from collections import defaultdict
from collections.abc import Sequence

from finbench.tracks.text.masking.dates import mask_dates
from finbench.tracks.text.masking.firms import LEGAL_FORM, firm_names, ticker_pattern
from finbench.tracks.text.masking.words import KNOWN_FIRMS, WORD, Spelling, english, is_generic, is_ordinary

COMPANY = "[company]"
NAME = "[name]"
_CLEARLY_COMMON = 10
"""A word that so many more texts write plainly is no name where a text writes it both ways."""

_ADDRESSES = re.compile(
    r"\b(?:https?://|www\.)[^\s)\]]*[^\s)\].,;]|(?<![\w.@-])[\w.@-]{1,80}\.(?:com|org|net|gov|io|ai)\b(?:/[\w/-]*)?"
    r"|(?<![\d,.])\(?\d{3}\)?[ .-]\d{3}[.-]\d{4}\b"
)
_FUND = re.compile(r"^.{1,200}?(?= reported a (?:new|larger) position in )", re.MULTILINE)
"""b5's texts open with the fund, whose name is often ordinary words."""
_EXCHANGE_TAG = re.compile(r"\b(?i:NYSE|NASDAQ|AMEX|TSX|LSE|OTC)\w{0,4} ?: ?(?=[“\"]?[\[A-Z])")
_OTHER_FIRM = re.compile(rf"\b[A-Z][a-z]+(?={LEGAL_FORM})(?!,? (?:and )?(?:Company|Group|Holding|Limited))")
_REPEATS = re.compile(rf"(\[(?:name|company)\])(?:(?:[ &-]| & | [A-Z]\. )?\[name\]|[ -]\1)*{LEGAL_FORM}*")
_INITIALS = re.compile(
    r"\b(?:[A-Z] ){3,}[A-Z]\b|\b(?!U\.S\.|[AP]\.M\.)(?:[A-Z]\.){2,}|\b(?i:covid)-19\b|\b(?i:new york)\b"
)


class Masker:
    """It learns from all of a run's texts which words are names, and which of them mean each firm."""

    def __init__(self, tickers: Sequence[str], documents: Sequence[str], *, about_firms: bool = True) -> None:
        self._corpus = Spelling()
        for document in documents:
            self._corpus.add(Spelling.of(document))
        documents = [_FUND.sub("", document) for document in documents]
        self.names = firm_names(tickers, documents, self._corpus) if about_firms else {}
        everyone = {name for names in (*self.names.values(), *KNOWN_FIRMS.values()) for name in names}
        # "Target" is another firm's name less often than it is a price target.
        self._by_first_word: dict[str, list[str]] = defaultdict(list)
        for name in everyone:
            if _hides_among_words(name) and not self._is_common(name):
                self._by_first_word[WORD.findall(name)[0].lower()].append(name)

    def mask(self, ticker: str, document: str) -> str:
        own = Spelling.of(document)
        text = mask_dates(_FUND.sub(NAME, _ADDRESSES.sub(NAME, document)))
        if ticker in self.names:
            text = _any_of(self.names[ticker]).sub(COMPANY, text)
            text = _ticker_in_text(ticker).sub(COMPANY, text)
        mentioned = self._by_first_word.keys() & set(WORD.findall(text.lower()))
        others = _any_of([name for word in mentioned for name in self._by_first_word[word]])
        text = others.sub(NAME, _EXCHANGE_TAG.sub("", text))
        text = _INITIALS.sub(NAME, _OTHER_FIRM.sub(NAME, text))
        text = WORD.sub(lambda word: NAME if self._is_name(word[0], own) else word[0], text)
        return _REPEATS.sub(r"\1", text)

    def _is_name(self, word: str, own: Spelling) -> bool:
        if word == word.lower() or is_generic(word):
            return False
        lower = word.lower()
        if not is_ordinary(word):
            return True
        if own.plain[lower]:
            return own.is_name(lower) and self._corpus.plain[lower] < _CLEARLY_COMMON * self._corpus.capital[lower]
        return own.is_name(lower) or self._corpus.is_name(lower)

    def _is_common(self, name: str) -> bool:
        lower = name.lower()
        return " " not in name and (is_generic(name) or self._corpus.plain[lower] > self._corpus.capital[lower])


def _hides_among_words(name: str) -> bool:
    return any(is_ordinary(word) or is_generic(word) for word in WORD.findall(name))


def _any_of(names: Sequence[str]) -> re.Pattern[str]:
    """A name that is an ordinary word needs its capital: Target is the firm, and a target is not."""
    forms = []
    for name in sorted(set(names), key=lambda name: (-len(name), name)):
        spelled = r"[\s-]{1,3}".join(map(re.escape, re.split(r"[ -]", name))).replace("'", "['’]")
        is_words = all(word.lower() in english() or is_generic(word) for word in WORD.findall(name))
        forms.append(f"(?![a-z])(?i:{spelled})" if is_words else f"(?i:{spelled})")
    return re.compile(rf"(?<![\w\[])(?:{'|'.join(forms) or '(?!)'})(?!\w)")


def _ticker_in_text(ticker: str) -> re.Pattern[str]:
    """A ticker of one letter is also a word or an initial, so it is taken only where it is marked as a ticker."""
    marked = r"(?:(?<=[(:$])|(?<=: )|(?<=position in )|^(?=\w \d|\w\n|\w earnings))"
    start = marked if len(ticker) == 1 else r"(?<![\w\[])"
    spelled = ticker_pattern(ticker)
    return re.compile(rf"{start}{spelled if ticker.lower() in english() else f'(?i:{spelled})'}(?!\w|&[A-Z])")
