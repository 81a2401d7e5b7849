"""One budget over six resources, which are never exchanged for each other."""

from dataclasses import astuple, dataclass, fields

MARKS = (25, 50, 75)
"""The checkpoints, in percent of progress."""


@dataclass(frozen=True)
class Resources:
    evaluations: float = 0
    cpu_seconds: float = 0
    usd: float = 0
    input_tokens: float = 0
    output_tokens: float = 0
    calls: float = 0

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def shares(self, budget: "Resources") -> dict[str, float]:
        return {name: getattr(self, name) / getattr(budget, name) for name in self.names()}

    def progress(self, budget: "Resources") -> float:
        """The largest share used."""
        return max(self.shares(budget).values())

    def binding(self, budget: "Resources") -> str:
        shares = self.shares(budget)
        return max(shares, key=shares.__getitem__)

    def describe(self, budget: "Resources") -> str:
        def amount(name: str, of: "Resources") -> str:
            return format(getattr(of, name), ".4g" if name == "usd" else ".0f")

        parts = ", ".join(f"{name} {amount(name, self)} of {amount(name, budget)}" for name in self.names())
        return f"Budget: {min(100, int(100 * self.progress(budget)))}% used ({parts})."
