"""A number that does not exist, with the reason: never 0 and never NaN."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Undefined:
    reason: str
