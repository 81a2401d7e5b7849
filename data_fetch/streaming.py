"""DuckDB for files that exceed memory."""

import glob
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_MB = 1200
"""Left alone, DuckDB takes 80% of the machine."""
_MOST_THREADS = 4
"""Each has buffers of its own, which must fit in that memory."""


@contextmanager
def connect(spill_in: Path | None = None) -> Iterator["DuckDBPyConnection"]:
    """A quiet connection that stays off the network, and spills what does not fit to a temporary folder."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix=".finbench-", dir=spill_in) as spill:
        settings = {
            "memory_limit": f"{MEMORY_MB}MB",
            "threads": min(_MOST_THREADS, os.cpu_count() or 1),
            "temp_directory": spill,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config={name: str(value) for name, value in settings.items()}) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """One local file to read, which DuckDB would otherwise take for a pattern or an address."""
    return literal(glob.escape(str(path.resolve())))
