"""Numbers in, numbers out: no files, no network, no global random state."""
