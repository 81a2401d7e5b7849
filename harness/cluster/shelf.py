"""Copying part of a run folder between machines, in chunks. What a sandbox wrote is never followed or run."""

import os
import stat
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from finbench.harness.sandbox import remove_scratch

CHUNK_BYTES = 8 << 20
Reach = Callable[..., Awaitable[Any]]
"""Calls a method of a Shelf, on this machine or another: `await reach(Shelf.read, name, offset)`."""


@dataclass(frozen=True)
class Item:
    """`below` is the path from the top of what is copied: empty for the top itself."""

    below: str
    mode: int
    size: int
    modified_ns: int
    link: str | None


class Shelf:
    """One machine's copy of a run folder. Names are relative to it."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def listing(self, name: str) -> list[Item]:
        """Each folder comes before its contents. The list is empty where nothing has this name."""
        items, waiting = [], [""] if os.path.lexists(self.root / name) else []
        while waiting:
            path = self.root / name / (below := waiting.pop())
            status = path.lstat()
            link = os.readlink(path) if stat.S_ISLNK(status.st_mode) else None
            items.append(Item(below, status.st_mode, status.st_size, status.st_mtime_ns, link))
            if stat.S_ISDIR(status.st_mode):
                waiting += (os.path.join(below, child) for child in os.listdir(path))
        return items

    def read(self, name: str, item: Item, offset: int) -> bytes:
        with (self.root / name / item.below).open("rb") as file:
            return os.pread(file.fileno(), CHUNK_BYTES, offset)

    def begin(self, name: str, items: list[Item]) -> None:
        """Lay out folders and empty files beside `name`, so that an interrupted copy never stands there."""
        partial = self._partial(name)
        remove_scratch(partial)
        partial.parent.mkdir(parents=True, exist_ok=True)
        for item in items:
            if stat.S_ISDIR(item.mode):
                (partial / item.below).mkdir()
            elif stat.S_ISREG(item.mode):
                (partial / item.below).touch()

    def write(self, name: str, item: Item, chunk: bytes) -> None:
        with (self._partial(name) / item.below).open("ab") as file:
            file.write(chunk)

    def end(self, name: str, items: list[Item]) -> None:
        partial = self._partial(name)
        for item in items:
            path = partial / item.below
            # Links come last, so that nothing was written through one.
            if item.link is not None:
                path.symlink_to(item.link)
            elif stat.S_ISREG(item.mode):
                path.chmod(item.mode & 0o777 | stat.S_IRUSR)
                os.utime(path, ns=(item.modified_ns, item.modified_ns))
        self.remove(name)
        partial.rename(self.root / name)

    def remove(self, name: str) -> None:
        remove_scratch(self.root / name)

    def _partial(self, name: str) -> Path:
        return (self.root / name).with_name(f".{Path(name).name}.arriving")


async def copy(name: str, source: Reach, target: Reach) -> None:
    """Copy the file or folder `name`, if the source has it."""
    if not (items := await source(Shelf.listing, name)):
        return
    await target(Shelf.begin, name, items)
    for item in items:
        for offset in range(0, item.size if stat.S_ISREG(item.mode) else 0, CHUNK_BYTES):
            await target(Shelf.write, name, item, await source(Shelf.read, name, item, offset))
    await target(Shelf.end, name, items)
