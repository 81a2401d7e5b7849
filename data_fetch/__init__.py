"""The world in, as tidy tables. Knows nothing of models or scores."""
