"""r2: long-horizon factor mining, and whether the skills that an agent accumulates help it."""
