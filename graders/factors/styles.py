"""Well-known factors: the styles that are taken out of a signal, and the families that a pool is compared with."""

from collections.abc import Sequence

import numpy as np

from finbench.graders.factors.expression import Expression
from finbench.graders.factors.parser import MAX_WINDOW, parse
from finbench.graders.factors.threads import blocks

STYLES = {
    "reversal": "-returns",
    "momentum": "close / Ref(close, {day}) - 1",
    "volatility": "Std(returns, {day})",
    "size": "Log(Mean(close * volume, {day}))",
}
"""Bars have no market value, so turnover stands in for size."""

FAMILIES = {
    "short-horizon price change": ("returns", "close / Ref(close, 3) - 1", "Rank(close, 6)"),
    "trend": ("close / Ref(close, {day}) - 1", "close / Mean(close, {day})", "close / Mean(close, 20)"),
    "volatility and range": ("Std(returns, 20)", "Log(high / low)", "Log(high * low / (open * close))"),
    "volume and liquidity": ("volume / Mean(volume, 20)", "Log(Mean(close * volume, {day}))", "Rank(volume, 6)"),
    "price-volume coupling": (
        "Corr(close, volume, 20)",
        "Corr(returns, volume, 20)",
        "Sign(returns) * Rank(volume, 20)",
    ),
}
_FEWEST_BARS = 20
_NOTHING_LEFT = 1e-10
"""Of the signal's sum of squares."""


def style_factors(bars_a_day: int) -> list[Expression]:
    """Each style and its rank, or else a ranked reversal would pass for something new."""
    texts = [_with_day(text, bars_a_day) for text in STYLES.values()]
    return [parse(form.format(text)) for text in texts for form in ("{}", "CSRank({})")]


def family_members(bars_a_day: int) -> dict[str, list[Expression]]:
    return {family: [parse(_with_day(text, bars_a_day)) for text in texts] for family, texts in FAMILIES.items()}


def without_styles(signal: np.ndarray, styles: Sequence[np.ndarray]) -> np.ndarray:
    """Each bar's least-squares residual. All are bars by assets, and centred on each bar."""
    left = np.empty_like(signal)
    for run in blocks(*signal.shape):
        x, y = np.stack([style[run] for style in styles], axis=2), signal[run, :, None]
        # A tiny ridge leaves the fit as it is, and lets a style be missing or repeat another.
        slopes = np.linalg.solve(x.mT @ x + 1e-12 * np.eye(len(styles)), x.mT @ y)
        left[run] = (y - x @ slopes)[:, :, 0]
    # Rounding, scaled up by a correlation, would look like a signal.
    left[np.vecdot(left, left) < _NOTHING_LEFT * np.vecdot(signal, signal)] = 0
    return left


def _with_day(text: str, bars_a_day: int) -> str:
    return text.format(day=min(max(bars_a_day, _FEWEST_BARS), MAX_WINDOW))
