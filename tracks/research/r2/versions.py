"""The capabilities folder: the host's record of its versions, and how it reaches the sandbox."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from finbench.core.text import counted, one_line
from finbench.tracks.research.lab import Call, Command, LabError, Result
from finbench.tracks.research.r2.history import Files, History

MOST_FILES = 200
_HERE = Path(__file__).parent
COPY, LINK, SAVE = ".copy-capabilities", ".link-capabilities", ".save-capabilities"
"""Programs in the sandbox. The first makes a folder that can be changed, and the second one that cannot."""
_PROGRAMS = {
    COPY: '#!/bin/sh\ncp -R "${0%/*}/.capabilities" capabilities\n',
    LINK: '#!/bin/sh\nrm -rf capabilities && ln -s "${0%/*}/.capabilities" capabilities\n',
    SAVE: "#!/usr/bin/env python3\n" + (_HERE / "sync.py").read_text(encoding="utf-8"),
}
INITIAL: Files = {
    file.relative_to(_HERE / "capabilities").as_posix().removesuffix(".txt"): file.read_text(encoding="utf-8")
    for file in sorted((_HERE / "capabilities").glob("*/*"))
    if file.is_file()
}


@dataclass(frozen=True)
class Versions:
    history: History
    writable: bool

    @property
    def files(self) -> Files:
        """What the sandbox is given to read. Its own permissions would not do, since their owner can change them."""
        return _PROGRAMS | {f".capabilities/{name}": text for name, text in self.history.versions[0].items()}

    def command(self) -> Command:
        return Command("capabilities", "List the versions of capabilities/, or print an old file.", self._run, _flags)

    async def _run(self, call: Call) -> Result:
        versions, asked = self.history.versions, call.arguments
        if asked.save:
            return self._save(call.read("-"))
        if asked.version is None:
            changes = (_changes(old, new) for old, new in zip([{}, *versions], versions, strict=False))
            return Result("\n".join(f"version {number}: {change}" for number, change in enumerate(changes)))
        if not 0 <= asked.version < len(versions):
            raise LabError(f"the versions run from 0 to {len(versions) - 1}")
        files = versions[asked.version]
        if asked.file is not None and asked.file not in files:
            raise LabError(f"version {asked.version} has only {one_line(', '.join(files), 2000)}")
        return Result("\n".join(index(files)) if asked.file is None else files[asked.file])

    def _save(self, text: str) -> Result:
        if not self.writable:
            raise LabError("the capabilities are read-only in this task")
        files = _checked(text)
        if files == self.history.versions[-1]:
            return Result("")
        number, change = len(self.history.versions), _changes(self.history.versions[-1], files)
        return Result(f"capabilities/ is saved as version {number}: {change}", {"version": number})


def index(files: Files) -> list[str]:
    """Each file with its first line, which says what it is for."""
    firsts = {name: text.strip().partition("\n")[0].strip('#" ') for name, text in files.items()}
    return [f"{name}: {one_line(first, 120)}" for name, first in firsts.items()]


def _changes(old: Files, new: Files) -> str:
    groups = {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if name in old and old[name] != new[name]],
        "removed": [name for name in old if name not in new],
    }
    return one_line("; ".join(f"{verb} {', '.join(names)}" for verb, names in groups.items() if names) or "empty", 600)


def _checked(text: str) -> Files:
    try:
        files = json.loads(text)
        json.dumps(files, ensure_ascii=False).encode()  # Half of a character could not be written back.
    except (ValueError, RecursionError):
        files = None
    if not isinstance(files, dict) or not all(isinstance(content, str) for content in files.values()):
        raise LabError("--save takes a JSON object of file names and their text")
    if len(files) > MOST_FILES:
        raise LabError(f"capabilities/ has {counted(len(files), 'file')}, and may have {MOST_FILES}")
    for name in files:
        path = PurePosixPath(name)
        plain = name.isprintable() and len(name.encode()) <= 200 and path.parts and str(path) == name
        if not plain or path.is_absolute() or ".." in path.parts or any(str(up) in files for up in path.parents):
            raise LabError(f"{one_line(name, 80)!r} is not a plain file name of at most 200 bytes")
    if len({name.casefold() for name in files}) < len(files):
        raise LabError("two files' names differ only in case")
    return files


def _flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("version", nargs="?", type=int)
    parser.add_argument("file", nargs="?", help="as skills/reversal.md")
    parser.add_argument("--save", action="store_true", help=argparse.SUPPRESS)
