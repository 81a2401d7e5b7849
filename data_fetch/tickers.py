"""One spelling for each ticker, so that events, prices and holdings from different vendors meet."""

import re
import unicodedata

_US_PREFIX = re.compile(r"^(?:\$|(?:NYSE|NASDAQ|AMEX|ARCA|BATS|NYSE ?ARCA|NYSE ?AMERICAN) ?: ?)(?=[A-Z])")
_US_SUFFIX = re.compile(r"(?<=[A-Z])(?:\.US| US(?: EQUITY)?| U[NWQ] EQUITY)$")
# After a dot, these letters name an exchange (London, Tokyo, TSX Venture, Frankfurt; Reuters' O, N and S).
_SHARE_CLASS = re.compile(r"^([A-Z]{1,5})(?:[/ _]|\.(?![LTVFONS]$))([A-Z](?:\.[A-Z]{1,3})?)$")
_HYPHENS = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | dict.fromkeys("\u200b\ufeff"))


def normalise_ticker(text: str) -> str:
    """Yahoo's spelling: BRK.B, BRK/B and brk-b are BRK-B; VOD.L keeps its exchange; NA and TRUE are tickers."""
    ticker = " ".join(unicodedata.normalize("NFKC", text).translate(_HYPHENS).upper().split())
    ticker = _US_SUFFIX.sub("", _US_PREFIX.sub("", ticker))
    return _SHARE_CLASS.sub(r"\1-\2", ticker)
