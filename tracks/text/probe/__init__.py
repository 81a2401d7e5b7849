"""The cutoff probe: questions about each month of the market, to find where a model's recall ends."""
