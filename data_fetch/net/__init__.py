"""Downloads: where from, how fast, and the cache that holds them."""
