"""A made-up market, and texts whose effect on it was planted. Nothing here is real data."""
