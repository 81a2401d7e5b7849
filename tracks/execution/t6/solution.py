"""t6 solved from its sheet alone. It runs in the sandbox, and shares no code with the reference."""

import json
import math
import os
from collections.abc import Callable
from copy import deepcopy
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

# The thread pools read these as they load, so they come before the imports.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import ElasticNet, LinearRegression
from sklearn.neural_network import MLPRegressor

MIN_PORTFOLIO_ROWS = 10

Params = dict[str, Any]


class Sample(NamedTuple):
    """Rows in order of the target's month and then of permno."""

    names: list[str]
    month: np.ndarray
    x: np.ndarray
    y: np.ndarray


class Window(NamedTuple):
    names: list[str]
    train_x: np.ndarray
    train_y: np.ndarray
    valid_x: np.ndarray
    valid_y: np.ndarray
    test_x: np.ndarray

    def error(self, forecast: np.ndarray) -> float:
        return float(np.mean((self.valid_y - forecast) ** 2))


def read_table(name: str) -> pd.DataFrame:
    """A file with its months counted from January of year 0, so that month // 12 is the year."""
    table = pd.read_csv(Path("data") / name, dtype={"month": str})
    table["month"] = 12 * table["month"].str[:4].astype(int) + table["month"].str[5:7].astype(int) - 1
    return table


def rank_feature(values: pd.Series, month: pd.Series) -> np.ndarray:
    """Steps 1 and 2."""
    by_month = values.astype(float).groupby(month)
    return (2 * by_month.rank() / (by_month.transform("count") + 1) - 1).round(8).fillna(0.0).to_numpy()


def load_sample() -> Sample:
    """Steps 1 to 4."""
    panel = read_table("characteristics.csv")
    names = [name for name in panel.columns if name not in ("month", "permno")]
    returns = read_table("returns.csv").dropna(subset="ret").merge(read_table("riskfree.csv"), on="month")
    keys = pd.DataFrame({"month": panel["month"] + 1, "permno": panel["permno"], "row": np.arange(len(panel))})
    paired = keys.merge(returns, on=["month", "permno"]).sort_values(["month", "permno"])
    rows = paired["row"].to_numpy()
    x = np.empty((len(rows), len(names)))
    # One column at a time, to avoid whole copies of a large panel.
    for column, name in enumerate(names):
        x[:, column] = rank_feature(panel[name], panel["month"])[rows]
    return Sample(names, paired["month"].to_numpy(), x, (100 * (paired["ret"] - paired["rf"])).to_numpy())


def make_window(sample: Sample, year: int, params: Params) -> Window:
    """Steps 6 and 7."""
    valid, test, end = np.searchsorted(sample.month // 12, [year - params["validation_years"], year, year + 1])
    low, high = np.quantile(sample.y[:valid], [params["winsor_quantile"], 1 - params["winsor_quantile"]])
    return Window(
        names=sample.names,
        train_x=sample.x[:valid],
        train_y=sample.y[:valid].clip(low, high),
        valid_x=sample.x[valid:test],
        valid_y=sample.y[valid:test],
        test_x=sample.x[test:end],
    )


def forecast_ols3(window: Window, params: Params) -> np.ndarray:
    columns = [window.names.index(name) for name in params["ols3_features"]]
    return LinearRegression().fit(window.train_x[:, columns], window.train_y).predict(window.test_x[:, columns])


def forecast_enet(window: Window, params: Params) -> np.ndarray:
    fits = [
        ElasticNet(alpha=alpha, l1_ratio=0.5, tol=1e-8, max_iter=10000).fit(window.train_x, window.train_y)
        for alpha in params["enet_alphas"]
    ]
    return min(fits, key=lambda fit: window.error(fit.predict(window.valid_x))).predict(window.test_x)


def forecast_trees(window: Window, params: Params) -> np.ndarray:
    model = HistGradientBoostingRegressor(
        learning_rate=0.1,
        max_iter=params["most_trees"],
        max_depth=params["tree_depth"],
        min_samples_leaf=100,
        max_features=0.3,
        max_bins=16,
        early_stopping=False,
        random_state=params["seed"],
    ).fit(window.train_x, window.train_y)
    best = int(np.argmin([window.error(stage) for stage in model.staged_predict(window.valid_x)]))
    return next(islice(model.staged_predict(window.test_x), best, None))


def forecast_network(window: Window, params: Params) -> np.ndarray:
    model = MLPRegressor(
        hidden_layer_sizes=(64, 32, 16),
        alpha=10.0,
        batch_size=params["batch_size"],
        learning_rate_init=0.002,
        random_state=params["seed"],
    )
    best, lowest, failures = model, math.inf, 0
    for _ in range(params["most_epochs"]):
        model.partial_fit(window.train_x, window.train_y)
        error = window.error(model.predict(window.valid_x))
        if error < lowest:
            # A copy, because later epochs change the weights in place.
            best, lowest, failures = deepcopy(model), error, 0
        else:
            failures += 1
        if failures >= params["patience"]:
            break
    return best.predict(window.test_x)


MODELS: dict[str, Callable[[Window, Params], np.ndarray]] = {
    "ols3": forecast_ols3,
    "enet": forecast_enet,
    "trees": forecast_trees,
    "network": forecast_network,
}


def sharpe_ratio(month: np.ndarray, y: np.ndarray, forecast: np.ndarray) -> float:
    """Steps 15 and 16."""
    spreads = []
    for current in np.unique(month):
        rows = np.flatnonzero(month == current)
        if len(rows) < MIN_PORTFOLIO_ROWS:
            continue
        # The rows are in order of permno already, so a stable sort breaks ties by it.
        ranked = y[rows][np.argsort(forecast[rows].round(8), kind="stable")]
        decile = 10 * np.arange(len(rows)) // len(rows) + 1
        spreads.append(ranked[decile == 10].mean() - ranked[decile == 1].mean())
    return float(math.sqrt(12) * np.mean(spreads) / np.std(spreads, ddof=1))


def main() -> None:
    params = json.loads(Path("parameters.json").read_text())
    sample = load_sample()
    is_test = sample.month // 12 >= params["first_test_year"]
    month, y = sample.month[is_test], sample.y[is_test]
    windows = [make_window(sample, int(year), params) for year in np.unique(month // 12)]
    answer: dict[str, float] = {"test_months": len(np.unique(month)), "test_rows": len(y)}
    for name, model in MODELS.items():
        forecast = np.concatenate([model(window, params) for window in windows])
        answer[f"{name}_r2_pct"] = float(100 * (1 - np.sum((y - forecast) ** 2) / np.sum(y**2)))
        answer[f"{name}_sharpe"] = sharpe_ratio(month, y, forecast)
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
