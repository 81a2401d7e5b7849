"""Downloads on disk, each with its address, time and hash."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from finbench.core.files import replacing, write_text
from finbench.core.hashing import digest


class Receipt(BaseModel, frozen=True):
    url: str
    fetched_at: AwareDatetime
    sha256: str
    """Of the body as the service sent it."""


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, url: str, newer_than: datetime | None = None) -> Receipt | None:
        """A copy that is whole, and recent enough. Anything else is as good as absent."""
        try:
            receipt = Receipt.model_validate_json(self._path(url, ".json").read_bytes())
            if newer_than and receipt.fetched_at < newer_than:
                return None
            with self.open(url) as stream:
                return receipt if hashlib.file_digest(stream, "sha256").hexdigest() == receipt.sha256 else None
        except (OSError, EOFError, zlib.error, ValidationError):
            return None

    def store(self, url: str, chunks: Iterable[bytes]) -> Receipt:
        sha256 = hashlib.sha256()
        with replacing(self._path(url, ".gz")) as partial, gzip.open(partial, "wb", compresslevel=3) as stream:
            for chunk in chunks:
                sha256.update(chunk)
                stream.write(chunk)
        receipt = Receipt(url=url, fetched_at=datetime.now(UTC), sha256=sha256.hexdigest())
        write_text(self._path(url, ".json"), receipt.model_dump_json(indent=2))
        return receipt

    def open(self, url: str) -> gzip.GzipFile:
        return gzip.GzipFile(self._path(url, ".gz"))

    def forget(self, url: str) -> None:
        for suffix in (".json", ".gz"):
            self._path(url, suffix).unlink(missing_ok=True)

    def _path(self, url: str, suffix: str) -> Path:
        # Named by a hash, since parts of an address come from the service itself.
        name = digest(url)
        return self.folder / "downloads" / name[:2] / (name + suffix)
