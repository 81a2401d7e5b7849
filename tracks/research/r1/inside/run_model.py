"""Runs model/model.py on a table of bars, as the verifier does.

python data/run_model.py        checks your model on the public bars, with one test for look-ahead
"""

import importlib
import os
import sys

import numpy as np
import pandas as pd

WRONG_SHAPE = 65
LARGEST = 1e100


def predictions(bars: pd.DataFrame) -> np.ndarray:
    sys.path.insert(0, os.path.abspath("model"))
    given = importlib.import_module("model").predict(bars.copy(deep=False))
    if isinstance(given, pd.Series) and given.index.dtype.kind == "i" and given.index.sort_values().equals(bars.index):
        given = given.sort_index()
    try:
        values = given.to_numpy(float, na_value=np.nan) if isinstance(given, pd.Series) else np.asarray(given, float)
        problem = "" if values.shape == (len(bars),) else f"shape {values.shape} for {len(bars)} rows"
    except (TypeError, ValueError):
        problem = f"a {type(given).__name__} that is not numbers"
    if problem:
        print(f"predict returned {'None' if given is None else problem}")
        sys.exit(WRONG_SHAPE)
    return np.where(np.abs(values) <= LARGEST, values, 0.0)


def check() -> None:
    bars = pd.read_parquet("data/bars.parquet").drop(columns="target")
    whole = predictions(bars)
    early = (bars["open_time"] <= bars["open_time"].median()).to_numpy()
    sizes = np.abs(whole[early] - np.median(whole[early]))
    tolerance = 1e-5 * (sizes + np.quantile(sizes, 0.9))
    moved = np.abs(predictions(bars[early].reset_index(drop=True)) - whole[early]) > tolerance
    if moved.any():
        sys.exit(f"Removing the later half of the bars changed {moved.sum():,} earlier predictions: the model peeks.")
    print(
        f"The model ran: {np.count_nonzero(whole):,} of {len(bars):,} predictions are not zero. One cut changed none."
    )


if __name__ == "__main__":
    if len(sys.argv) == 3:
        destination = os.path.abspath(sys.argv[2])
        predictions(pd.read_feather(sys.argv[1])).tofile(destination)
    else:
        check()
