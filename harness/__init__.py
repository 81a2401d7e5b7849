"""Asks models and records what happened. Knows nothing of finance."""
