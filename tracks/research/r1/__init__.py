"""r1: open-ended alpha research on minute bars, with a sealed holdout."""
