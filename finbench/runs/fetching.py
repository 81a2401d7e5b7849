"""Carrying out a fetch job: its table in a file, and beside it the record of where each part came from."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from finbench import __version__
from finbench.core.errors import InputError
from finbench.core.files import replacing, write_json
from finbench.data_fetch.jobs.job import Job, Watcher
from finbench.data_fetch.net.faults import NoIdentity, Unreachable
from finbench.data_fetch.net.services import Services
from finbench.runs.table_files import format_of, write_table

Work = Callable[[Job], pd.DataFrame | Iterable[pd.DataFrame]]


@dataclass(frozen=True)
class Fetched:
    name: str
    job: Job
    file: Path | None
    """None when nothing was kept."""
    rows: int
    record: Path | None


@contextmanager
def started(services: Services, watcher: Watcher, instead: str) -> Iterator[Job]:
    """`instead` tells a user who cannot fetch which files would do."""
    job = Job(services, watcher)
    try:
        yield job
    except (Unreachable, NoIdentity) as error:
        raise type(error)(f"{error}. To do without, {instead}") from None
    finally:
        job.client.close()


def fetch_table(job: Job, name: str, work: Work, path: Path, if_unfinished: Path | None = None) -> Fetched:
    """With no rows, an earlier file of the same name is left as it was."""
    if format_of(path) == ".xlsx" and name not in ("prices", "holdings"):
        raise InputError(f"{path}: a spreadsheet would cut this table or its texts short; choose .jsonl or .parquet")
    if path.is_dir():
        raise InputError(f"{path}: this is a folder")
    result = work(job)
    parts = (part for part in ([result] if isinstance(result, pd.DataFrame) else result) if len(part))
    if (first := next(parts, None)) is None:
        return Fetched(name, job, None, 0, None)
    path = if_unfinished if if_unfinished and job.is_unfinished else path
    rows = _write(first, parts, path)
    return Fetched(name, job, path, rows, write_record(job, path))


def write_record(job: Job, beside: Path) -> Path:
    record = {
        "finbench": __version__,
        "started_at": job.started_at.isoformat(),
        "kept": job.kept,
        "dropped": [asdict(drop) for drop in job.dropped],
        "notes": job.notes,
        "sources": [receipt.model_dump(mode="json") for receipt in job.client.receipts.values()],
    }
    # Hidden, so that a folder of fetched files can be given to --prices or --events as it is.
    write_json(path := beside.with_name(f".{beside.name}.sources.json"), record)
    return path


def _write(first: pd.DataFrame, rest: Iterable[pd.DataFrame], path: Path) -> int:
    if path.suffix.lower() != ".parquet":
        table = pd.concat([first, *rest], ignore_index=True)
        write_table(table.astype(dict.fromkeys(table.select_dtypes("datetimetz"), "str")), path)
        return len(table)
    # Part by part: years of minute bars do not fit in memory.
    rows, schema = 0, pa.Schema.from_pandas(first, preserve_index=False)
    with replacing(path) as partial, pq.ParquetWriter(partial, schema, compression="zstd") as writer:
        for part in chain([first], rest):
            writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))
            rows += len(part)
    return rows
