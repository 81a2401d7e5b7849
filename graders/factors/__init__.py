"""Factor expressions on bars by assets: their language, their evaluation, and the pool that combines them."""
