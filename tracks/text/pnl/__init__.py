"""What trading on a text track's forecasts would have earned, after costs."""
