"""Research tracks: long episodes in which a model experiments through `lab`."""
