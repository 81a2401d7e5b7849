"""The known ways to get t6 wrong."""

from enum import StrEnum


class Mistake(StrEnum):
    SAME_MONTH = "characteristics paired with the same month's return"
    RAW_RETURNS = "the risk-free rate is not subtracted"
    POOLED_RANKS = "ranks over all months, not within each"
    MISSING_LOWEST = "missing characteristics ranked lowest"
    ROLLING_WINDOW = "a rolling training window for an expanding one"
    NO_REFIT = "no annual refit"
    VALIDATION_TRAINED = "the validation years are trained on"
    NO_WINSORISING = "training targets are not winsorised"
    DEMEANED_R2 = "R² against the mean return, not zero"
    QUINTILES = "quintiles for deciles"
    POPULATION_DEVIATION = "the standard deviation divides by n"
    MONTHLY_SHARPE = "the Sharpe ratio is not annualised"


IN_SAMPLE = (Mistake.SAME_MONTH, Mistake.RAW_RETURNS, Mistake.POOLED_RANKS, Mistake.MISSING_LOWEST)
IN_WINDOWS = (Mistake.ROLLING_WINDOW, Mistake.NO_REFIT, Mistake.VALIDATION_TRAINED, Mistake.NO_WINSORISING)
FADING = (*IN_WINDOWS, Mistake.POOLED_RANKS, Mistake.POPULATION_DEVIATION)
"""Their effect shrinks as the sample grows."""
