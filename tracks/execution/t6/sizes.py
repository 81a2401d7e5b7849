"""How large an instance is at each scale."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat

from finbench.tracks.execution.options import Scale, ScaledOptions


@dataclass(frozen=True)
class Size:
    stocks: int
    """In an average month."""
    training_years: int
    """At the first fit."""
    validation_years: int
    test_years: int

    @property
    def years(self) -> int:
        return self.training_years + self.validation_years + self.test_years

    def within(self, years: int) -> "Size":
        """Shortened, if need be, to fit a panel of that many years."""
        if years >= self.years:
            return self
        validation, test = (max(1, part * years // self.years) for part in (self.validation_years, self.test_years))
        return Size(self.stocks, years - validation - test, validation, test)


SIZES: dict[Scale, Size] = {
    "small": Size(200, 2, 2, 3),
    "medium": Size(600, 4, 2, 5),
    "large": Size(2000, 8, 3, 7),
    "full": Size(6000, 8, 3, 7),
}


class Options(ScaledOptions):
    steps: Annotated[int, Field(ge=1, le=1000)] = 60
    command_seconds: PositiveFloat = 1800
    memory_mb: Annotated[int, Field(ge=128)] = 8192
