"""The scratch folder as the host handles it: nothing in it is trusted."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from finbench.harness.sandbox.records import MB, SandboxError
from finbench.harness.sandbox.tree import Entry, open_folder, step, walk

DATA = "data"
TEMPORARY = ".sandbox-tmp"  # /tmp inside, so that it lasts, is counted and is copied like the rest
_ENTRY_BYTES = 4096  # the least that a name is charged, which bounds their number too


def remove_scratch(path: Path) -> None:
    """Remove `path`, whatever is in it. It need not exist."""
    try:
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
            return
        for entry in walk(path):
            if entry.leaving:
                os.rmdir(entry.name, dir_fd=entry.parent)
            elif not entry.is_folder:
                os.unlink(entry.name, dir_fd=entry.parent)
        path.rmdir()
    except OSError as error:
        raise SandboxError(f"cannot remove {path}: {error.strerror}") from error


def snapshot_scratch(scratch: Path, to: Path, *, is_subfolder: bool = False) -> None:
    """Make `to` a copy of `scratch`, in which no command may be running. With the two swapped, this restores.

    Links and holes stay links and holes, so the copy is no larger; pipes and sockets are left out. So is `data`,
    except in a subfolder, where it is the model's own. An interrupted copy never stands at `to`.
    """
    source, target = scratch.resolve(), to.parent.resolve() / to.name
    if source.is_relative_to(target) or target.is_relative_to(source):
        raise SandboxError(f"cannot copy {scratch} to {to}: one holds the other")
    partial = to.with_name(f".{to.name}.partial")
    remove_scratch(partial)
    try:
        partial.mkdir(parents=True)
        with tempfile.TemporaryDirectory(dir=partial) as linked:
            _copy_tree(source, partial, linked, None if is_subfolder else DATA)
        remove_scratch(to)
        partial.rename(to)
    except OSError as error:
        remove_scratch(partial)
        raise SandboxError(f"cannot copy {scratch} to {to}: {error.strerror}") from error


def _copy_tree(source: Path, target: Path, linked: str, skip: str | None) -> None:
    """`linked` is a spare folder, in which the copy of a file with several names can be found by its inode."""
    here = open_folder(target)
    try:
        for entry in walk(source, skip):
            if entry.leaving:
                here = step(here, "..")
            elif entry.is_folder:
                os.mkdir(entry.name, dir_fd=here)
                here = step(here, entry.name)
            elif stat.S_ISLNK(entry.status.st_mode):
                os.symlink(os.readlink(entry.name, dir_fd=entry.parent), entry.name, dir_fd=here)
            elif stat.S_ISREG(entry.status.st_mode):
                if entry.status.st_nlink == 1:
                    _copy_file(entry, here)
                else:
                    _copy_once(entry, here, f"{linked}/{entry.status.st_ino}")
    finally:
        os.close(here)


def _copy_once(entry: Entry, folder: int, twin: str) -> None:
    if not os.path.exists(twin):
        _copy_file(entry, folder)
        os.link(entry.name, twin, src_dir_fd=folder)
    elif os.stat(twin).st_nlink < entry.status.st_nlink:
        os.link(twin, entry.name, dst_dir_fd=folder)
    else:  # its last name, and the file system may allow no more
        os.rename(twin, entry.name, dst_dir_fd=folder)


def _copy_file(entry: Entry, folder: int) -> None:
    mode = entry.status.st_mode & 0o777 | stat.S_IRUSR  # never set-user-id
    if not entry.status.st_mode & stat.S_IRUSR:
        os.chmod(entry.name, mode, dir_fd=entry.parent)
    with (
        open(os.open(entry.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=entry.parent), "rb") as source,
        open(os.open(entry.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as copy,
    ):
        position = 0
        while chunk := _next_data(source.fileno(), position):
            copy.seek(chunk[0])
            position = chunk[0] + copy.write(chunk[1])
        copy.truncate(entry.status.st_size)
        os.fchmod(copy.fileno(), mode)
        os.utime(copy.fileno(), ns=(entry.status.st_atime_ns, entry.status.st_mtime_ns))


def _next_data(file: int, position: int) -> tuple[int, bytes] | None:
    """The offset and some bytes of whatever follows `position` that is not a hole."""
    try:
        position = os.lseek(file, position, os.SEEK_DATA)
    except OSError as error:
        if error.errno == errno.ENXIO:
            return None
        raise
    return position, os.pread(file, min(MB, os.lseek(file, position, os.SEEK_HOLE) - position), position)


def sizes_bytes(scratch: Path) -> Iterator[int]:
    """What each name is charged. Sparse files and hard links count in full, as `ls -l` shows them."""
    for entry in walk(scratch):
        if entry.is_folder:
            # A folder's own size does not shrink when its files are removed.
            yield 0 if entry.leaving else _ENTRY_BYTES
        else:
            yield max(entry.status.st_size, entry.status.st_blocks * 512, _ENTRY_BYTES)


def hand_over(scratch: Path, owner: int) -> None:
    """Give the folder, with whatever an earlier sitting left in it, to the user id that commands run under."""
    os.chown(scratch, owner, owner)
    for entry in walk(scratch):
        if not entry.leaving:
            os.chown(entry.name, owner, owner, dir_fd=entry.parent, follow_symlinks=False)


def repair(scratch: Path, data_link: str | None) -> None:
    """Undo whatever the last command did that would stop the next from starting, or would redirect a mount."""
    os.close(open_folder(scratch))
    for path, link in ((scratch / TEMPORARY, None), (scratch / DATA, data_link)):
        if link is not None:
            if not path.is_symlink() or os.readlink(path) != link:
                remove_scratch(path)
                path.symlink_to(link)
        elif not path.is_symlink() and path.is_dir():
            os.close(open_folder(path))
        else:
            remove_scratch(path)
            path.mkdir()
