"""What is asked of a model: the text and execution tracks, and the simulated market."""
