"""Which expirations are the monthly ones."""

import pandas as pd

_FRIDAY = 4


def is_third_friday(days: pd.Series) -> pd.Series:
    return (days.dt.day_of_week == _FRIDAY) & days.dt.day.between(15, 21)


def monthly_expirations(listed: pd.Series) -> pd.DatetimeIndex:
    """The third Fridays among `listed`, and the Thursday before one that is not listed, as in a holiday week."""
    days = listed.drop_duplicates().sort_values()
    morrows = days + pd.Timedelta(days=1)
    return pd.DatetimeIndex(days[is_third_friday(days) | (is_third_friday(morrows) & ~morrows.isin(days))])
