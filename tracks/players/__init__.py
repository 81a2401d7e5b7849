"""Built-in models: free baselines, and simulated players whose skill is known."""
