import os
import stat

import pytest

from finbench.harness.sandbox import SandboxError, remove_scratch, snapshot_scratch
from finbench.harness.sandbox.tree import open_folder, step

DEPTH = 2500  # past both Python's recursion limit and the longest path


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    (folder / "answer").write_text("marker")
    return folder


@pytest.fixture
def scratch(tmp_path, outside):
    """All that a command can leave."""
    folder = tmp_path / "scratch"
    (folder / "locked").mkdir(parents=True)
    (folder / "locked" / "file").write_text("kept")
    (folder / "locked" / "file").chmod(0)
    (folder / "locked").chmod(0)
    (folder / "new\nline").write_text("#!/bin/sh")
    (folder / "new\nline").chmod(0o4755)
    os.utime(folder / "new\nline", (1, 1))
    (folder / "data").symlink_to(outside)
    (folder / "to-folder").symlink_to(outside)
    (folder / "to-file").symlink_to(outside / "answer")
    (folder / "loop").symlink_to("loop")
    os.mkfifo(folder / "pipe")
    here = open_folder(folder)
    for _ in range(DEPTH):
        os.mkdir("deep", dir_fd=here)
        here = step(here, "deep")
    os.close(here)
    folder.chmod(0)
    yield folder
    for left in tmp_path.iterdir():
        remove_scratch(left)


def test_removal_copes_with_anything_and_follows_no_link(scratch, outside):
    remove_scratch(scratch)
    remove_scratch(scratch)
    assert not scratch.exists()
    assert (outside / "answer").read_text() == "marker"


def test_a_snapshot_copies_links_as_links_and_opens_no_pipe(scratch, outside, tmp_path):
    copy = tmp_path / "checkpoints" / "1"
    snapshot_scratch(scratch, copy)
    assert sorted(os.listdir(copy)) == ["deep", "locked", "loop", "new\nline", "to-file", "to-folder"]
    assert (copy / "locked" / "file").read_text() == "kept"
    assert (copy / "to-folder").readlink() == outside and (copy / "to-file").is_symlink()
    script = (copy / "new\nline").stat()
    assert (stat.S_IMODE(script.st_mode), script.st_mtime) == (0o755, 1)
    here = open_folder(copy)
    for _ in range(DEPTH):
        here = step(here, "deep")
    assert os.listdir(here) == []
    os.close(here)


def test_a_snapshot_is_no_larger_than_the_folder(tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    (source / "sub").mkdir(parents=True)
    with (source / "sparse").open("wb") as file:
        file.seek(10 << 20)
        file.write(os.urandom(3_000_000))
        file.truncate(40 << 20)
    for name in ("second", "sub/third"):
        (source / name).hardlink_to(source / "sparse")
    snapshot_scratch(source, copy)
    assert sorted(os.listdir(copy)) == ["second", "sparse", "sub"]
    assert (copy / "sub/third").read_bytes() == (source / "sparse").read_bytes()
    assert (copy / "sparse").stat().st_nlink == 3
    assert (copy / "sparse").stat().st_blocks <= 2 * (source / "sparse").stat().st_blocks


def test_a_restore_writes_through_no_link(scratch, outside, tmp_path):
    (tmp_path / "checkpoint" / "to-folder").mkdir(parents=True)
    (tmp_path / "checkpoint" / "to-folder" / "answer").write_text("restored")
    snapshot_scratch(tmp_path / "checkpoint", scratch)
    assert os.listdir(scratch) == ["to-folder"]
    assert (scratch / "to-folder" / "answer").read_text() == "restored"
    assert (outside / "answer").read_text() == "marker"


def test_a_failed_snapshot_keeps_the_earlier_one(outside, tmp_path):
    with pytest.raises(SandboxError, match="No such file"):
        snapshot_scratch(tmp_path / "absent", outside)
    with pytest.raises(SandboxError, match="one holds the other"):
        snapshot_scratch(outside, tmp_path)
    assert os.listdir(tmp_path) == ["outside"] and os.listdir(outside) == ["answer"]
