"""A factor expression as a tree, and the three ways of spelling it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from finbench.graders.factors.operators import FIELDS, OPERATORS

NUMBER = "number"


@dataclass(frozen=True)
class Expression:
    name: str
    """An operator, a field, or `NUMBER`."""
    inputs: tuple["Expression", ...] = ()
    window: int | None = None
    value: float = 0.0

    @cached_property
    def text(self) -> str:
        """In function form. It parses back to this tree."""
        return self._spelt([part.text for part in self.inputs], str(self.window), repr(self.value).removesuffix(".0"))

    @cached_property
    def key(self) -> str:
        """The same for two expressions that differ only in spelling, or in the order of inputs that commute."""
        return self._spelt(self._ordered([part.key for part in self.inputs]), str(self.window), repr(self.value))

    @cached_property
    def structure(self) -> str:
        """The key without its numbers, which parameter tuning leaves unchanged."""
        return self._spelt(self._ordered([part.structure for part in self.inputs]), "#", "#")

    @cached_property
    def size(self) -> int:
        return 1 + sum(part.size for part in self.inputs)

    @cached_property
    def depth(self) -> int:
        return 1 + max((part.depth for part in self.inputs), default=0)

    @property
    def fields(self) -> set[str]:
        return {part.name for part in self.parts() if part.name in FIELDS}

    def parts(self) -> Iterator["Expression"]:
        """Every subexpression, after its inputs. The deeper input comes first, so that few values wait in memory."""
        for part in sorted(self.inputs, key=lambda part: -part.depth):
            yield from part.parts()
        yield self

    def _ordered(self, inputs: list[str]) -> list[str]:
        return sorted(inputs) if inputs and OPERATORS[self.name].commutes else inputs

    def _spelt(self, inputs: list[str], window: str, number: str) -> str:
        if not inputs:
            return number if self.name == NUMBER else self.name
        return f"{self.name}({', '.join(inputs + [window] * (self.window is not None))})"
