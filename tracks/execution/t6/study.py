"""Forecasting out of sample with annual refits, and measuring the forecasts."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from finbench.tracks.execution.t6.mistakes import Mistake
from finbench.tracks.execution.t6.models import MODELS, Settings, Split
from finbench.tracks.execution.t6.sample import Sample

FEWEST_STOCKS = 10


def forecast(sample: Sample, settings: Settings, models: Sequence[str], mistake: str | None = None) -> pd.DataFrame:
    """The test rows in the sample's order: `month`, `excess_pct`, and a column of forecasts for each model."""
    import sklearn.ensemble  # noqa: F401  (the limit below reaches only libraries that are already loaded)
    from threadpoolctl import threadpool_limits

    forecasts: dict[str, list[np.ndarray]] = {name: [] for name in models}
    # Threads would make the result depend on the machine, and stall each other on a busy one.
    with threadpool_limits(1):
        for split in _splits(sample, settings, mistake):
            for name in models:
                forecasts[name].append(MODELS[name](split, settings))
    tested = sample.month // 12 >= settings.first_test_year
    columns = {name: np.concatenate(years) for name, years in forecasts.items()}
    return pd.DataFrame({"month": sample.month[tested], "excess_pct": sample.excess_pct[tested], **columns})


def _splits(sample: Sample, settings: Settings, mistake: str | None) -> Iterator[Split]:
    years, x, y = sample.month // 12, sample.features, sample.excess_pct

    def rows(first_year: int, end_year: int) -> slice:
        return slice(*np.searchsorted(years, [first_year, end_year]))

    for year in np.unique(years[years >= settings.first_test_year]):
        fitted = settings.first_test_year if mistake == Mistake.NO_REFIT else year
        start = years[0] + (year - settings.first_test_year) * (mistake == Mistake.ROLLING_WINDOW)
        validation = rows(fitted - settings.validation_years, fitted)
        train = rows(start, fitted - settings.validation_years * (mistake != Mistake.VALIDATION_TRAINED))
        tail = 0 if mistake == Mistake.NO_WINSORISING else settings.winsor_quantile
        bounds = np.quantile(y[train], [tail, 1 - tail])
        yield Split(
            sample.names, x[train], y[train].clip(*bounds), x[validation], y[validation], x[rows(year, year + 1)]
        )


def r2_pct(tested: pd.DataFrame, model: str, mistake: str | None = None) -> float:
    """Pooled, and against a forecast of zero, as in Gu, Kelly and Xiu (2020)."""
    actual = tested["excess_pct"]
    total = float(((actual - actual.mean() * (mistake == Mistake.DEMEANED_R2)) ** 2).sum())
    return 100 * (1 - float(((actual - tested[model]) ** 2).sum()) / total) if total else math.nan


def decile_spreads_pct(tested: pd.DataFrame, model: str, mistake: str | None = None) -> pd.Series:
    """Each month's top decile less its bottom one. Rows are in stock order, which breaks ties."""
    groups = 5 if mistake == Mistake.QUINTILES else 10
    monthly = tested[model].round(8).groupby(tested["month"])
    count = monthly.transform("size")
    group = (groups * (monthly.rank(method="first") - 1) // count).where(count >= FEWEST_STOCKS)
    top, bottom = (tested[group == end].groupby("month")["excess_pct"].mean() for end in (groups - 1, 0))
    return top - bottom


def sharpe(spreads: pd.Series, mistake: str | None = None) -> float:
    deviation = float(spreads.std(ddof=0 if mistake == Mistake.POPULATION_DEVIATION else 1))
    periods = 1 if mistake == Mistake.MONTHLY_SHARPE else 12
    return math.sqrt(periods) * float(spreads.mean()) / deviation if deviation else math.nan
