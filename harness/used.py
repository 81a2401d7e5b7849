"""What one trial has used, for tracks that give it an allowance of its own."""

from dataclasses import astuple, dataclass

from finbench.harness.ledger import Ledger

_USED = """
SELECT count(*) FILTER (WHERE kind = 'attempt'), total(input_tokens), total(output_tokens),
       total(usd) FILTER (WHERE kind IN ('reply', 'fault')),
       total(json_extract(body, '$.result.cpu_seconds')) FILTER (WHERE kind = 'command')
FROM journal WHERE trial = (SELECT number FROM trials WHERE id = ?) AND position <= ?
"""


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


def used_until(ledger: Ledger, trial_id: str, position: float) -> Used:
    calls, input_tokens, output_tokens, usd, cpu = ledger.connection.execute(_USED, (trial_id, position)).fetchone()
    return Used(calls, int(input_tokens), int(output_tokens), usd, cpu)
