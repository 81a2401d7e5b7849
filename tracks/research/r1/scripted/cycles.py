"""The overfitter's features: waves of the clock, which know nothing of the market."""

import numpy as np
import pandas as pd

SEED = 0


def _wave(bars: pd.DataFrame, period: float, phase: float) -> np.ndarray:
    minutes = bars["open_time"].to_numpy("datetime64[m]").astype(float)
    return np.sin(2 * np.pi * (minutes / period + phase))


_rng = np.random.default_rng(SEED)
for _number in range(60):
    _shape = (_rng.uniform(40, 400), _rng.uniform())
    globals()[f"cycle_{_number}"] = lambda bars, shape=_shape: _wave(bars, *shape)
