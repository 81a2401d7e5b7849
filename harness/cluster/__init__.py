"""Episodes on a Dask cluster. The ledger and the budget stay with the client, and the keys with the workers."""
