"""The rule that an agent may overrule: a walk-forward elastic net, and a threshold that is set once."""

from dataclasses import dataclass

import numpy as np

FEWEST_TRAINING_EVENTS = 100
PENALTY, L1_SHARE = 0.01, 0.5
"""On standardised features and returns. Fixed: tuning them on the events that are scored would be look-ahead."""


@dataclass(frozen=True)
class Forecasts:
    return_bps: np.ndarray
    """Beyond the mean return in training. NaN where too few windows had closed to train on."""
    threshold_bps: float
    """One standard deviation of the first fit's forecasts for its own training events."""


def walk_forward_elastic_net(
    features: np.ndarray, return_bps: np.ndarray, closed_on: np.ndarray, asked: np.ndarray, asked_on: np.ndarray
) -> Forecasts:
    """Fitted again each calendar year, on the windows that closed in earlier years. Features may be NaN."""
    forecasts, deviations = np.full(len(asked), np.nan), []
    years = asked_on.astype("datetime64[Y]")
    for year in np.unique(years):
        closed = closed_on < year
        if closed.sum() >= FEWEST_TRAINING_EVENTS:
            fitted, forecasts[years == year] = _fit(features[closed], return_bps[closed], asked[years == year])
            deviations.append(round(float(fitted.std()), 8))
    return Forecasts(forecasts, deviations[0] if deviations else np.nan)


def positions(forecast_bps: np.ndarray, threshold_bps: float) -> np.ndarray:
    """A net that found nothing has a threshold of zero, and then gives no position."""
    return np.where((np.abs(forecast_bps) > threshold_bps) & (threshold_bps > 0), np.sign(forecast_bps), 0).astype(int)


def _fit(features: np.ndarray, return_bps: np.ndarray, asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import ElasticNet

    # One crash or takeover must set neither a weight nor a forecast.
    features = np.where(np.isnan(features).all(axis=0), 0, features)
    low, high = np.nanquantile(features, [0.01, 0.99], axis=0)
    clipped = np.clip(features, low, high)
    centre, scale = np.nanmean(clipped, axis=0), np.where(high > low, np.nanstd(clipped, axis=0), 1)
    known, shown = (np.nan_to_num((np.clip(rows, low, high) - centre) / scale) for rows in (features, asked))
    target = np.clip(return_bps, *np.quantile(return_bps, [0.01, 0.99]))
    unit = target.std() or 1
    net = ElasticNet(PENALTY, l1_ratio=L1_SHARE).fit(known, target / unit)
    # With the intercept, the drift of announcements alone would pass the threshold, and the rule be long on most.
    return unit * known @ net.coef_, unit * shown @ net.coef_
