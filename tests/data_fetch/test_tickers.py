import pytest

from finbench.data_fetch.tickers import normalise_ticker

SPELLINGS = {
    "BRK-B": ["BRK.B", "BRK/B", "brk-b", " BRK B ", "BRK–B", "NYSE:BRK.B", "brk-b.us", "BRK/B US Equity"],
    "AAPL": ["aapl", "$AAPL", "NASDAQ: AAPL", "AAPL.US", "ＡＡＰＬ", "\ufeffAAPL\u00a0"],
    "BT-A.L": ["BT.A.L"],
}


@pytest.mark.parametrize(("ticker", "spelling"), [(key, one) for key, many in SPELLINGS.items() for one in many])
def test_spellings_of_one_ticker_meet(ticker, spelling):
    assert normalise_ticker(spelling) == ticker


@pytest.mark.parametrize("ticker", ["NA", "NAN", "TRUE", "US", "VOD.L", "7203.T", "SAP.DE", "0700.HK", "^GSPC", "ES=F"])
def test_tickers_that_look_like_something_else_survive(ticker):
    assert normalise_ticker(ticker.lower()) == ticker
