"""Readers of users' files. Each returns a tidy table with notes, or raises one InputError that names the place."""

from finbench.data_fetch.readers.events import read_events
from finbench.data_fetch.readers.factors import read_factors
from finbench.data_fetch.readers.holdings import read_holdings
from finbench.data_fetch.readers.predictions import read_predictions
from finbench.data_fetch.readers.price_history import join_prices
from finbench.data_fetch.readers.prices import read_prices, require_ticker
from finbench.data_fetch.readers.reading import Reading

__all__ = [
    "Reading",
    "join_prices",
    "read_events",
    "read_factors",
    "read_holdings",
    "read_predictions",
    "read_prices",
    "require_ticker",
]
