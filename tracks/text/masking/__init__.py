"""Taking names, tickers and dates out of a document, by fixed rules and the way that a run's own texts spell words."""
