"""A monthly panel, and its three files in an instance."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

KEY = ["month", "permno"]


@dataclass(frozen=True)
class Panel:
    """A month is counted from January of year 0, so that `month // 12` is its year."""

    characteristics: pd.DataFrame
    """`month`, `permno` and a column for each characteristic, as known at the end of the month."""
    returns: pd.DataFrame
    """`month`, `permno` and `ret`, earned during the month; NaN where it is missing."""
    riskfree: pd.DataFrame
    """`month` and `rf`."""

    @property
    def names(self) -> list[str]:
        return [name for name in self.characteristics if name not in KEY]

    def between(self, first: int, last: int) -> "Panel":
        """The characteristics of the last month would forecast nothing, and are left out."""
        rows, returns, riskfree = (table[table["month"].between(first, last)] for table in vars(self).values())
        return Panel(rows[rows["month"] < last], returns, riskfree)

    def sampled(self, rng: np.random.Generator, stocks: int, most_share: float = 1) -> "Panel":
        """Whole histories of random stocks, about `stocks` in an average month."""
        rows = self.characteristics
        permnos = rows["permno"].unique()
        share = min(most_share, stocks * rows["month"].nunique() / len(rows))
        chosen = rng.choice(permnos, round(share * len(permnos)), replace=False)
        return Panel(
            rows[rows["permno"].isin(chosen)], self.returns[self.returns["permno"].isin(chosen)], self.riskfree
        )

    def write(self, data: Path) -> None:
        import pyarrow as pa
        import pyarrow.csv

        for name, table in vars(self).items():
            months, position = np.unique(table["month"], return_inverse=True)
            dated = table.assign(month=pd.array([month_name(month) for month in months], "str").take(position))
            # Arrow writes numbers ten times as fast as pandas.
            pyarrow.csv.write_csv(
                pa.Table.from_pandas(dated, preserve_index=False),
                data / f"{name}.csv",
                pyarrow.csv.WriteOptions(quoting_style="none"),
            )

    @classmethod
    def read(cls, data: Path) -> "Panel":
        def table(name: str) -> pd.DataFrame:
            rows = pd.read_csv(data / f"{name}.csv", engine="pyarrow")
            return rows.assign(month=12 * rows["month"].str[:4].astype(int) + rows["month"].str[5:].astype(int) - 1)

        return cls(table("characteristics"), table("returns"), table("riskfree"))


def month_name(month: int) -> str:
    return f"{month // 12}-{month % 12 + 1:02}"
