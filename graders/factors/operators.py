"""The fields and the 28 operators of the factor language."""

from dataclasses import dataclass

FIELDS = ("open", "high", "low", "close", "volume", "vwap", "returns", "quote_volume", "count", "taker_buy_volume",
          "taker_buy_quote_volume")  # fmt: skip


@dataclass(frozen=True, slots=True)
class Operator:
    name: str
    inputs: int
    shortest_window: int | None
    """None for an operator that takes no window."""
    meaning: str
    commutes: bool = False

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join('xy'[: self.inputs] + 'n' * (self.shortest_window is not None))})"


OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("Abs", 1, None, "absolute value"),
        Operator("Sign", 1, None, "-1, 0 or 1"),
        Operator("Log", 1, None, "natural logarithm; missing unless x is above zero"),
        Operator("CSRank", 1, None, "rank among the universe's assets on this bar, over their number; ties share"),
        Operator("Add", 2, None, "x + y", commutes=True),
        Operator("Sub", 2, None, "x - y"),
        Operator("Mul", 2, None, "x * y", commutes=True),
        Operator("Div", 2, None, "x / y; missing where y is zero"),
        Operator("Pow", 2, None, "x ** y; missing where that is no real number"),
        Operator("Greater", 2, None, "1 where x > y, else 0 (not the maximum)"),
        Operator("Less", 2, None, "1 where x < y, else 0 (not the minimum)"),
        Operator("Ref", 1, 0, "x, n bars ago"),
        Operator("Delta", 1, 1, "x less its value n bars ago"),
        Operator("Mean", 1, 1, "mean of the last n bars, this one included"),
        Operator("Sum", 1, 1, "their sum"),
        Operator("Std", 1, 2, "their sample standard deviation"),
        Operator("Var", 1, 2, "their sample variance"),
        Operator("Skew", 1, 3, "their sample skewness; missing if they are all equal"),
        Operator("Kurt", 1, 4, "their sample excess kurtosis; missing if they are all equal"),
        Operator("Max", 1, 1, "their largest"),
        Operator("Min", 1, 1, "their smallest"),
        Operator("Med", 1, 1, "their median"),
        Operator("Mad", 1, 1, "their median absolute deviation from their median"),
        Operator("Rank", 1, 1, "this bar's rank among them, over n: the largest is 1, and ties share"),
        Operator("WMA", 1, 1, "their mean weighted from 1 for the oldest to n for this bar"),
        Operator("EMA", 1, 1, "exponential mean of all bars so far with span n, once there are n"),
        Operator("Cov", 2, 2, "sample covariance over the last n bars", commutes=True),
        Operator("Corr", 2, 2, "correlation over the last n bars; missing if either side is flat", commutes=True),
    )
}

OTHER_MEANINGS = {
    "Greater": "the maximum",
    "Less": "the minimum",
    "Mad": "the mean absolute deviation",
}
"""What AlphaGen means by the same name, where a pasted expression would otherwise change its meaning unnoticed."""
