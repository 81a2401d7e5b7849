"""Slow, obvious twins of r1's backtest and folds, in pandas and scikit-learn."""

import numpy as np
import pandas as pd
from sklearn.linear_model import ElasticNet
from sklearn.preprocessing import StandardScaler


def as_table(sample, predictions):
    symbol = np.repeat(np.arange(len(sample.symbols)), np.diff(sample.edges))
    return pd.DataFrame({"symbol": symbol, "slot": sample.slot, "close": sample.close, "prediction": predictions})


def backtest(table, horizon, bars_an_hour, max_exposure, cost_bps):
    """The hourly returns, the maximum drawdown and the turnover."""
    returns, traded = [], 0
    for _, own in table.set_index("slot").groupby("symbol"):
        signal = (own["prediction"] / np.sqrt((own["prediction"] ** 2).expanding().mean())).fillna(0)
        wanted = signal.clip(-max_exposure, max_exposure).rolling(horizon, min_periods=1).sum() / horizon
        position = wanted.shift(1, fill_value=0)
        trades = (position - position.shift(1, fill_value=0)).abs()
        returns.append(position.shift(1, fill_value=0) * own["close"].pct_change().fillna(0) - cost_bps / 1e4 * trades)
        traded += trades.sum()
    growth = 1 + pd.concat(returns, axis=1, sort=True).fillna(0).mean(axis=1)
    wealth = growth.cumprod()
    drawdown = (1 - wealth / wealth.cummax().clip(lower=1)).max()
    return growth.groupby(growth.index // bars_an_hour).prod() - 1, drawdown, traded / len(returns)


def refit(sample, matrix, spans, alpha, l1_ratio, **solver):
    """The IC of each fold and of all together, and the predictions of the rows that have a target."""
    known, predicted, targets = ~np.isnan(sample.target), [], []
    for start, stop in spans:
        training = known & (sample.slot + sample.horizon + 1 < start)
        validation = known & (sample.slot >= start) & (sample.slot < stop)
        scaler = StandardScaler(copy=False)
        model = ElasticNet(alpha=alpha, l1_ratio=l1_ratio, copy_X=False, **solver)
        model.fit(scaler.fit_transform(matrix[training]), sample.target[training])
        predicted.append(scaler.transform(matrix[validation]) @ model.coef_)
        targets.append(sample.target[validation])
    fold_ics = [np.corrcoef(*pair)[0, 1] for pair in zip(predicted, targets, strict=True)]
    return fold_ics, np.corrcoef(np.concatenate(predicted), np.concatenate(targets))[0, 1], np.concatenate(predicted)
