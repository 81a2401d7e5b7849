"""Events from a Hugging Face data set, pinned to one revision."""

import io
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from finbench.core.errors import InputError
from finbench.core.hashing import file_sha256
from finbench.core.text import one_line
from finbench.data_fetch.documents.submission import NEW_YORK
from finbench.data_fetch.jobs.job import Job
from finbench.data_fetch.jobs.wanted import Window
from finbench.data_fetch.net.cache import Receipt
from finbench.data_fetch.net.client import Service, read_json
from finbench.data_fetch.net.faults import Failed, Missing
from finbench.data_fetch.readers import read_events
from finbench.data_fetch.tickers import normalise_ticker

_COMMIT = re.compile(r"[0-9a-f]{40}")
_BATCH_ROWS = 10_000


@dataclass(frozen=True, slots=True)
class DataSet:
    name: str
    """`owner/name` on the hub, or a folder."""
    revision: str = "main"
    config: str | None = None
    split: str | None = None
    timezone: str | None = None
    """Of the times that state none."""


def fetch_hub(
    job: Job, source: DataSet, columns: Mapping[str, str], window: Window, tickers: Sequence[str] = ()
) -> pd.DataFrame:
    """`columns` maps finbench's names to the data set's. Without `tickers`, all are kept."""
    is_local = Path(source.name).is_dir()
    commit = None if is_local else _commit(job, source)
    rows = _load(job, source, commit)
    if absent := [
        name for key, name in columns.items() if key not in ("dates", "decimal") and name not in rows.column_names
    ]:
        raise InputError(f"{source.name} has no column {absent[0]!r}; it has {one_line(', '.join(rows.column_names))}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.parquet")
        _save(job, rows, path, columns.get("ticker"), set(tickers), source.timezone)
        place = (
            f"{job.services.hub_url}/datasets/{source.name}/tree/{commit}"
            if commit
            else Path(source.name).resolve().as_uri()
        )
        job.client.receipts[place] = Receipt(url=place, fetched_at=datetime.now(UTC), sha256=file_sha256(path))
        try:
            reading = read_events([path], columns)
        except InputError as error:
            raise InputError(str(error).replace(str(path), source.name)) from None
        job.notes += [note.replace(str(path), source.name) for note in reading.notes]
    events = reading.table
    local = events.published_at.dt.tz_convert(NEW_YORK)
    in_dates = local.dt.date.between(window.since, window.until)
    wanted = events.ticker.isin(tickers) if tickers else pd.Series(True, events.index)
    for reason, count in (("another ticker", (~wanted).sum()), ("outside the dates", (wanted & ~in_dates).sum())):
        if count:
            job.drop("", reason, int(count))
    stamps = [
        moment.date().isoformat() if bare else moment.isoformat()
        for moment, bare in zip(local, events.date_only, strict=True)
    ]
    events = events.assign(published_at=stamps)[wanted & in_dates]
    job.kept["events"] += len(events)
    return events[["id", "ticker", "published_at", "title", "kind", "text"]]


def _commit(job: Job, source: DataSet) -> str:
    """A branch or tag moves, so it is resolved once and the commit is recorded."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source.name):
        raise InputError(f"{source.name[:80]!r} is neither a folder nor a data set's owner/name")

    def commit_in(stream: io.BufferedIOBase) -> str:
        reply = read_json(stream)
        if not (isinstance(reply, dict) and _COMMIT.fullmatch(commit := str(reply.get("sha")))):
            raise Failed("the hub's reply names no commit")
        return commit

    token = os.environ.get("HF_TOKEN", "").strip()
    hub = Service(
        "the Hugging Face hub",
        {"Authorization": f"Bearer {token}"} if re.fullmatch(r"[!-~]+", token) else {},
        when_refused="the data set does not exist, or is private or gated and needs HF_TOKEN",
    )
    url = f"{job.services.hub_url}/api/datasets/{source.name}/revision/{quote(source.revision, safe='')}"
    try:
        commit = job.client.get(
            hub, url, commit_in, newer_than=None if _COMMIT.fullmatch(source.revision) else job.started_at
        )
    except Missing:
        raise InputError(f"the hub has no data set {source.name} at revision {source.revision}") from None
    if commit != source.revision:
        job.notes.append(
            f"{source.revision} is now commit {commit}; give that as --revision to get the same rows later"
        )
    return commit


def _load(job: Job, source: DataSet, commit: str | None) -> Any:
    # These libraries read their settings once, on import. Left alone they also report each use to other hosts.
    os.environ.update(HF_ENDPOINT=job.services.hub_url, HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
    import datasets
    from datasets.exceptions import DatasetsError
    from huggingface_hub import constants

    if commit and job.services.hub_url != constants.ENDPOINT:
        raise InputError(f"this process already uses the hub at {constants.ENDPOINT}; fetch from a new one")
    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        for _ in job.each("Downloading", [source.name]):
            loaded = datasets.load_dataset(
                source.name,
                source.config,
                split=source.split,
                revision=commit,
                cache_dir=str(job.services.cache / "hub"),
            )
    except (DatasetsError, FileNotFoundError, ValueError, RuntimeError, pa.ArrowException) as error:
        raise InputError(f"{source.name}: {one_line(str(error.__cause__ or error))}") from None
    except (OSError, httpx.HTTPError) as error:
        raise Failed(
            f"{source.name}: the download failed ({one_line(str(error))}); run the same command to go on"
        ) from None
    return loaded if source.split else datasets.concatenate_datasets(list(loaded.values()))


def _save(job: Job, rows: Any, path: Path, ticker_column: str | None, tickers: set[str], timezone: str | None) -> None:
    """Sift by ticker while the rows are still on disk, since a news archive may not fit in memory."""
    ticker_column = ticker_column or next(
        (name for name in rows.column_names if name.lower() in ("ticker", "symbol")), None
    )
    table, others = rows.data.table.replace_schema_metadata(), 0
    if timezone:
        table = table.append_column("time_zone", pa.repeat(timezone, table.num_rows))
    with pq.ParquetWriter(path, table.schema) as writer:
        for start in job.each("Rows", range(0, table.num_rows, _BATCH_ROWS)):
            batch = table.slice(start, _BATCH_ROWS)
            if tickers and ticker_column:
                keep = [normalise_ticker(str(name)) in tickers for name in batch[ticker_column].to_pylist()]
                batch, others = batch.filter(keep), others + keep.count(False)
            writer.write_table(batch)
    if others == table.num_rows:
        raise InputError("the data set has no rows" + (" for these tickers" if tickers else ""))
    if others:
        job.drop("", "another ticker", others)
