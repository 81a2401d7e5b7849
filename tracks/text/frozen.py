"""A text track's events, their outcomes and the prices behind them, as a run folder keeps them."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from finbench.core.errors import InputError
from finbench.core.files import replacing


@dataclass(frozen=True)
class Frozen:
    events: pd.DataFrame
    """Indexed by id, in sampling order: all that a prompt shows. A row never changes once it is written."""
    outcomes: pd.DataFrame
    """A row for each event and asset: `id, asset, entry_date, exit_date, entry_session, status, outcome_bps`."""
    prices: pd.DataFrame

    @classmethod
    def load(cls, folder: Path) -> "Frozen":
        try:
            return cls(*(pd.read_parquet(folder / f"{name}.parquet") for name in ("events", "outcomes", "prices")))
        except (OSError, ValueError) as error:
            raise InputError(f"{folder}: the run's frozen events are missing or damaged: {error}") from None

    def save(self, folder: Path) -> None:
        # Each file only gains rows, so in this order an interrupted save leaves every event with its outcome.
        for name, table in (("prices", self.prices), ("outcomes", self.outcomes), ("events", self.events)):
            with replacing(folder / f"{name}.parquet") as partial:
                table.to_parquet(partial, compression="zstd")
