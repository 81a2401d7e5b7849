"""Stable hashes of values and files."""

import hashlib
import json
from pathlib import Path

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(*parts: object) -> str:
    """Hash JSON values to 32 hex digits, the same on every machine and whatever the order of a mapping's keys."""
    return hashlib.sha256(_CANONICAL.encode(parts).encode()).hexdigest()[:32]


def seed_from(*parts: object) -> int:
    """A seed for a random generator that depends on `parts` alone."""
    return int(digest(*parts), 16)


def file_sha256(path: Path) -> str:
    """What `sha256sum` prints. A folder's hash covers the names and contents of its files."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = "".join(f"{file_sha256(file)}  {file.relative_to(path).as_posix()}\n" for file in files)
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
