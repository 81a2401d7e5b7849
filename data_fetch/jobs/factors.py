"""Factor returns from Kenneth French's data library."""

import io
import re
import tempfile
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

import pandas as pd

from finbench.core.errors import InputError
from finbench.core.files import replacing
from finbench.data_fetch.jobs.job import Job, unzip
from finbench.data_fetch.net.client import Service
from finbench.data_fetch.readers import read_factors

SETS = {
    "three": "F-F_Research_Data_Factors",
    "five": "F-F_Research_Data_5_Factors_2x3",
    "momentum": "F-F_Momentum_Factor",
}
_FRENCH = Service("Ken French's library")


def fetch_factors(job: Job, sets: Sequence[str], folder: Path, *, monthly: bool = False) -> int:
    """Save French's own CSV files, which finbench reads as they are: a rewritten one could be taken for percent.

    Returns the number of rows.
    """
    if unknown := [name for name in sets if name not in SETS]:
        raise InputError(f"no set of factors is called {unknown[0][:40]!r}; choose from {', '.join(SETS)}")
    rows = 0
    for name in job.each("Factors", [SETS[name] + ("" if monthly else "_daily") for name in dict.fromkeys(sets)]):
        with job.attempt(name):
            url = f"{job.services.french_url}/pages/faculty/ken.french/ftp/{name}_CSV.zip"
            # History is revised with each monthly vintage.
            raw, days = job.client.get(
                _FRENCH, url, partial(_checked, name), newer_than=job.started_at - timedelta(days=1)
            )
            with replacing(folder / f"{name}.csv") as file:
                file.write_bytes(raw)
            rows += len(days)
            vintage = re.search(rb"(\d{6}) CRSP", raw[:500])
            job.notes.append(
                f"{name} runs to {days.max():%Y-%m-%d}"
                + (f", from the {vintage[1].decode()} CRSP database" if vintage else "")
            )
            job.kept["files"] += 1
    return rows


def _checked(name: str, stream: io.BufferedIOBase) -> tuple[bytes, pd.Series]:
    raw = unzip(stream)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"{name}.csv")).write_bytes(raw)
        try:
            return raw, read_factors([path]).table["date"]
        except InputError as error:
            raise InputError(str(error).replace(str(path), path.name)) from None
