"""Whatever can answer a request: an OpenAI-compatible endpoint, a built-in player or a Python function."""
