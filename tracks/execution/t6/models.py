"""The four models. Each is fitted on training rows, tuned on validation rows, and forecasts test rows."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from finbench.core.validation import Record


class Settings(Record):
    """The sheet's parameters."""

    first_test_year: int
    validation_years: int
    ols3_features: tuple[str, ...]
    winsor_quantile: float = 0.01
    enet_alphas: tuple[float, ...] = (1.0, 0.3, 0.1, 0.03)
    tree_depth: int = 3
    most_trees: int = 60
    batch_size: int = 256
    most_epochs: int = 12
    patience: int = 2
    seed: int = 0


def batch_size(stocks: int) -> int:
    """About a month of rows, so that an epoch takes as many steps at every scale."""
    return max(256, stocks)


@dataclass(frozen=True)
class Split:
    names: list[str]
    train_x: np.ndarray
    train_y: np.ndarray
    validation_x: np.ndarray
    validation_y: np.ndarray
    test_x: np.ndarray

    def error(self, forecasts: np.ndarray) -> float:
        return float(np.mean((self.validation_y - forecasts) ** 2))


def ols3(split: Split, settings: Settings) -> np.ndarray:
    from sklearn.linear_model import LinearRegression

    columns = [split.names.index(name) for name in settings.ols3_features]
    return LinearRegression().fit(split.train_x[:, columns], split.train_y).predict(split.test_x[:, columns])


def enet(split: Split, settings: Settings) -> np.ndarray:
    from sklearn.linear_model import ElasticNet

    fits = [
        ElasticNet(alpha=alpha, l1_ratio=0.5, tol=1e-8, max_iter=10_000, precompute=True).fit(
            split.train_x, split.train_y
        )
        for alpha in settings.enet_alphas
    ]
    return min(fits, key=lambda fit: split.error(fit.predict(split.validation_x))).predict(split.test_x)


def trees(split: Split, settings: Settings) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingRegressor

    model = HistGradientBoostingRegressor(
        learning_rate=0.1,
        max_iter=settings.most_trees,
        max_depth=settings.tree_depth,
        min_samples_leaf=100,
        max_features=0.3,
        max_bins=16,
        early_stopping=False,
        random_state=settings.seed,
    ).fit(split.train_x, split.train_y)
    best = np.argmin([split.error(forecasts) for forecasts in model.staged_predict(split.validation_x)])
    return next(forecasts for stage, forecasts in enumerate(model.staged_predict(split.test_x)) if stage == best)


def network(split: Split, settings: Settings) -> np.ndarray:
    from sklearn.neural_network import MLPRegressor

    model = MLPRegressor(
        hidden_layer_sizes=(64, 32, 16),
        alpha=10.0,
        batch_size=settings.batch_size,
        learning_rate_init=0.002,
        random_state=settings.seed,
    )
    least_error, best_epoch, forecasts = np.inf, 0, np.full(len(split.test_x), np.nan)
    for epoch in range(settings.most_epochs):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Got `batch_size`")  # A small panel is one batch.
            model.partial_fit(split.train_x, split.train_y)
        if (error := split.error(model.predict(split.validation_x))) < least_error:
            least_error, best_epoch, forecasts = error, epoch, model.predict(split.test_x)
        elif epoch - best_epoch >= settings.patience:
            break
    return forecasts


MODELS: dict[str, Callable[[Split, Settings], np.ndarray]] = {
    "ols3": ols3,
    "enet": enet,
    "trees": trees,
    "network": network,
}
LINEAR, SEEDED = ("ols3", "enet"), ("trees", "network")
