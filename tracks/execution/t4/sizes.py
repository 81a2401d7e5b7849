"""How large an instance is at each scale."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from finbench.tracks.execution.options import Scale, ScaledOptions

SESSIONS_A_MONTH = 21
ROW_BYTES = 216


@dataclass(frozen=True)
class Size:
    months: int
    stocks: int
    """Listed on an average day."""

    @property
    def rows(self) -> int:
        return self.months * SESSIONS_A_MONTH * self.stocks


SIZES: dict[Scale, Size] = {
    "small": Size(42, 160),
    "medium": Size(96, 700),
    "large": Size(180, 2600),
    "full": Size(252, 9800),
}


class Options(ScaledOptions):
    command_seconds: PositiveFloat = 900
    """Enough for one pass over the full file on a slow machine."""
