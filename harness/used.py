"""What one trial has used, for tracks that give it an allowance of its own."""

from dataclasses import astuple, dataclass


@dataclass(frozen=True)
class Used:
    """Retries and failures count. Tokens and dollars that a provider did not report do not."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    cpu_seconds: float = 0.0
    """Of commands in the trial's sandbox."""

    def __add__(self, other: "Used") -> "Used":
        return Used(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))
