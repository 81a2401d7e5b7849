"""Lists of tickers, funds and symbols: typed out, in a file, or one of the lists in this folder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from finbench.core.errors import InputError
from finbench.data_fetch.documents.markup import decode
from finbench.data_fetch.tickers import normalise_ticker

MAX_LIST_BYTES = 1_000_000

_FOLDER = Path(__file__).parent
_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9.&-]{0,19}(?:=[0-9]{1,10}|=[A-Z])?")
_FUND = re.compile(r"(?:(?P<name>[\w.&-]{1,60})=)?(?P<ciks>[0-9]{1,10}(?:\+[0-9]{1,10})*)")
_HEADINGS = frozenset({"ticker", "tickers", "symbol", "symbols", "cik", "fund", "funds"})


@dataclass(frozen=True, slots=True)
class Fund:
    name: str
    ciks: tuple[int, ...]


def tickers_in(given: Sequence[str]) -> list[str]:
    """Each is TICKER, or TICKER=CIK to say which filer is meant."""
    tickers = [
        normalise_ticker(ticker) + mark + cik.upper() for ticker, mark, cik in (n.partition("=") for n in _names(given))
    ]
    for ticker in tickers:
        if not _TICKER.fullmatch(ticker):
            raise InputError(
                f"{ticker[:40]!r} is not a ticker, a file, or one of the lists mega-caps and ai-infrastructure"
            )
    return list(dict.fromkeys(tickers))


def without_cik(name: str) -> str:
    return re.sub(r"=[0-9]+$", "", name)


def symbols_in(given: Sequence[str]) -> list[str]:
    symbols = [re.sub("[/-]", "", name).upper() for name in _names(given)]
    for symbol in symbols:
        if not re.fullmatch(r"\w{2,30}", symbol):
            raise InputError(f"{symbol[:40]!r} is not a Binance symbol such as BTCUSDT")
    return list(dict.fromkeys(symbols))


def funds_in(given: Sequence[str]) -> list[Fund]:
    shipped = {entry.partition("=")[0]: entry for entry in _names(["funds"])}
    funds: dict[str, Fund] = {}
    for entry in _names(given):
        if not (found := _FUND.fullmatch(shipped.get(entry.lower(), entry))):
            raise InputError(f"{entry[:40]!r} is not a CIK, NAME=CIK, or one of {', '.join(shipped)}")
        fund = Fund(
            found["name"] or found["ciks"].lstrip("0"), tuple(dict.fromkeys(map(int, found["ciks"].split("+"))))
        )
        for other in funds.values():
            if other != fund and (other.name == fund.name or set(other.ciks) & set(fund.ciks)):
                raise InputError(f"the funds {other.name} and {fund.name} share a name or a CIK")
        funds[fund.name] = fund
    return list(funds.values())


def _names(given: Sequence[str]) -> list[str]:
    names = [name for value in given for part in value.split(",") if part.strip() for name in _expand(part.strip())]
    if not names:
        raise InputError("the list is empty")
    return names


def _expand(part: str) -> Iterator[str]:
    shipped = {path.stem: path for path in _FOLDER.glob("*.txt")}
    if part not in shipped and not part.lower().endswith((".txt", ".csv")):
        yield from part.split()
        return
    path = shipped.get(part, Path(part).expanduser())
    try:
        with path.open("rb") as stream:
            raw = stream.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > MAX_LIST_BYTES:
        raise InputError(f"{path}: a list may hold at most {MAX_LIST_BYTES // 10**6} MB")
    lines = [re.findall(r"[^\s,;\"']+", line.partition("#")[0]) for line in decode(raw).splitlines()]
    lines = [line for line in lines if line]
    # Read loosely, "AAPL,Apple Inc" would give three tickers, and one of them would be somebody's.
    if len(lines) > 1 and (wide := next((line for line in lines if len(line) > 1), None)):
        raise InputError(f"{path}: a list has one name a line, not {' '.join(wide)[:40]!r}")
    names = [name for line in lines for name in line]
    yield from names[1:] if names and names[0].lower() in _HEADINGS else names
