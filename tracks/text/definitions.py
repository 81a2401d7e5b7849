"""The seven text tracks, after FinAgentBench's B1 to B7."""

from finbench.tracks.text.definition import TextDefinition
from finbench.tracks.text.documents import cut_call
from finbench.tracks.text.sampling import even_over_years_and_tickers
from finbench.tracks.text.sources import from_holdings

TEXT_TRACKS = (
    TextDefinition(
        "b1", "News headlines", "a news headline", 5, "beta", shows_trailing=True, order=even_over_years_and_tickers
    ),
    TextDefinition("b2", "Analyst articles", "an analyst's article", 20),
    TextDefinition("b3", "Management's discussion and analysis", "the MD&A section of a company's report", 20),
    TextDefinition("b4", "Earnings releases", "a company's earnings press release", 5),
    TextDefinition(
        "b5",
        "Funds' new and larger positions",
        "an investor's regulatory filing",
        20,
        source=from_holdings,
        columns="13F holdings: fund, report_date, filing_date, ticker, shares, value_usd",
        baselines=("builtin/position-weight",),
    ),
    TextDefinition("b6", "Earnings calls", "the transcript of an earnings call", 5, cut=cut_call),
    TextDefinition(
        "b7",
        "FOMC statements and minutes",
        "a release of the Federal Open Market Committee",
        5,
        "none",
        other_assets=("TLT",),
        kinds=("statement", "minutes"),
    ),
)
