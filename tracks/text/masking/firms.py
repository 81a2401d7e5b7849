"""What a run's texts call each firm, so that it can be told from the other names that are masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from finbench.tracks.text.masking.words import (
    FUNCTION_WORDS,
    KNOWN_FIRMS,
    WORD,
    Spelling,
    is_generic,
    is_ordinary,
)

LEGAL_FORM = (
    r"(?:,? (?:& |and )?(?:(?=[A-Z])(?i:Incorporated|Inc|Corporation|Corp|Company|Co|Limited|Ltd|Holdings?|Group)"
    r"|plc|PLC|LLC|L\.?P|N\.?V|S\.?A|AG|SE)(?![\w-])\.?)"
)
_RUN = r"(?<![\w&.'’-])(?:[A-Z0-9][\w&.'’-]{0,30}(?: &| of)? ){0,5}?[A-Z0-9][\w&.'’-]{0,30}"
_LEGAL_NAME = re.compile(rf"^({_RUN}){LEGAL_FORM}", re.MULTILINE)
_OPENING_CHARACTERS = 1_500
_TITLE_CHARACTERS = 200
_ENDS_A_NAME = re.compile(r"Q[1-4]|[\d.-]+|.*--.*|\w{4,}\.")


def firm_names(tickers: Sequence[str], documents: Sequence[str], corpus: Spelling) -> dict[str, list[str]]:
    """For each ticker: the names that stand before it in brackets, and the capitals in most of its titles alone."""
    openings: dict[str, list[str]] = defaultdict(list)
    for ticker, document in zip(tickers, documents, strict=True):
        openings[ticker].append(document[:_OPENING_CHARACTERS])
    capitals = {ticker: Counter(w for text in own for w in _capitals(text)) for ticker, own in openings.items()}
    everywhere: Counter[str] = Counter()
    for counts in capitals.values():
        everywhere.update(counts)

    names = {}
    for ticker, own in openings.items():
        stated = Counter(name for text in own for name in set(_stated_names(ticker, text)))
        # A title in capitals lends stray words to a name, as in "Why Investors Like Ford (F)", but seldom twice.
        least = max(max(stated.values(), default=0) / 2, len(own) >= 5)
        usual = [name for name, count in stated.items() if count > least]
        others = max(len(documents) - len(own), 1)
        telltale = [
            word
            for word, count in capitals[ticker].items()
            if count >= max(3, len(own) / 2)
            and count / len(own) > 5 * (everywhere[word] - count) / others
            and (corpus.is_name(word.lower()) or (len(openings) > 1 and 4 * corpus.plain[word.lower()] < count))
        ]
        found = {form for name in (*KNOWN_FIRMS.get(ticker, ()), *usual) for form in _short_forms(name, corpus)}
        names[ticker] = sorted(found | set(telltale))
    return names


def ticker_pattern(ticker: str) -> str:
    """BRK-B is also BRK.B and BRK, and VOD.L is also VOD."""
    root, *rest = map(re.escape, re.split(r"[-.]", ticker))
    return root + "".join(f"(?:[-./]{part})?" for part in rest) if root else re.escape(ticker)


def _capitals(opening: str) -> set[str]:
    title = opening.partition("\n")[0][:_TITLE_CHARACTERS]
    return {word for word in WORD.findall(title) if word[0].isupper() and not is_generic(word)}


def _stated_names(ticker: str, opening: str) -> Iterator[str]:
    tag = rf"\(?(?:[A-Za-z ]{{3,15}}: ?[“\"]?|\(){ticker_pattern(ticker)}\b"
    tagged = re.findall(rf"({_RUN}){LEGAL_FORM}*\s{{1,3}}{tag}", opening)
    first_legal = _LEGAL_NAME.search(opening[: 2 * _TITLE_CHARACTERS]) if "\n" in opening else None
    for run in tagged or ([first_legal[1]] if first_legal else []):
        words = re.sub(r"['’]s?$", "", run).split()
        breaks = [
            place
            for place, word in enumerate(words)
            if (word.lower() in FUNCTION_WORDS and word != "of") or _ENDS_A_NAME.fullmatch(word)
        ]
        name = " ".join(words[max(breaks, default=-1) + 1 :]).removeprefix("of ")
        if name and not re.fullmatch(f"{LEGAL_FORM}+", f" {name}"):
            yield name


def _short_forms(name: str, corpus: Spelling) -> Iterator[str]:
    """Norwegian Cruise Line is also Norwegian Cruise and Norwegian, but General Mills is not General."""
    yield name
    words = name.split()
    for length in range(2, len(words)):
        if words[length - 1][0].isupper():
            yield " ".join(words[:length])
    if not is_generic(words[0]) and (not is_ordinary(words[0]) or corpus.is_name(words[0].lower())):
        yield words[0]
