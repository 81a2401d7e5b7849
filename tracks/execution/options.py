"""What `--set` can change in an execution track."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from finbench.core.validation import Record
from finbench.harness.sandbox import Limits

_DEFAULT = Limits()

Scale = Literal["small", "medium", "large", "full"]


class ExecutionOptions(Record):
    steps: Annotated[int, Field(ge=1, le=1000)] = 40
    command_seconds: PositiveFloat = _DEFAULT.command_seconds
    memory_mb: Annotated[int, Field(ge=128)] = _DEFAULT.memory_mb
    disk_mb: Annotated[int, Field(ge=1)] = _DEFAULT.disk_mb
    episode_minutes: PositiveFloat = 180
    """An episode that takes longer is censored, and goes on when the run resumes."""
    data: Literal["auto", "simulated"] = "auto"
    """With "auto", the user's files if any were given."""

    @property
    def limits(self) -> Limits:
        return Limits(command_seconds=self.command_seconds, memory_mb=self.memory_mb, disk_mb=self.disk_mb)

    @property
    def drawing(self) -> dict[str, object]:
        """The options that a task's `draw` takes, as keywords."""
        return {}

    def instance_number(self, seed: int) -> int:
        return seed


class ScaledOptions(ExecutionOptions):
    scale: Scale = "small"

    @property
    def drawing(self) -> dict[str, object]:
        return {"scale": self.scale}

    def instance_number(self, seed: int) -> int:
        """Instances that take minutes and gigabytes are shared by all seeds."""
        return 0 if self.scale in ("large", "full") else seed
