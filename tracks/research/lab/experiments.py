"""An experiment as the journal holds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from finbench.harness.ledger import Kind
from finbench.harness.run_folder import RunFolder
from finbench.harness.trial import Json


@dataclass(frozen=True)
class Experiment:
    number: int
    command: str
    argv: list[str]
    files: dict[str, str]
    """The text of each file that the subcommand read."""
    record: Json
    output: str
    exit_code: int
    cpu_seconds: float


def read_experiments(track_folder: Path, trial_ids: Iterable[str]) -> dict[str, list[Experiment]]:
    """Each trial's own experiments, without those that it inherited, from the run that holds `track_folder`."""
    with RunFolder(track_folder.parent.parent).ledger() as ledger:
        return {
            trial: [Experiment(**entry.body) for entry in ledger.entries(trial) if entry.kind is Kind.EXPERIMENT]
            for trial in trial_ids
        }
