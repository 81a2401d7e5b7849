"""Conformance: limits are results. Each command is bounded, so that it is harmless even where a limit fails."""

import pytest

from finbench.core.errors import InputError
from finbench.harness.sandbox import Limits


def ended_by(episode, result, limit):
    unnamed = episode.backend.name == "docker" and limit in ("memory", "processes")
    return result.exit_code != 0 and result.limit == (None if unnamed else limit)


def test_time_keeps_partial_output_and_leaves_no_child(episode, sleeper):
    script = episode.python("import time; print('partial'); time.sleep(20)")
    result, following = episode.run_all(f"trap '' TERM; {sleeper.command} & {script}", "echo ok", command_seconds=1)
    assert (result.output, result.limit, result.exit_code) == ("partial\n", "time", 137)
    assert result.seconds >= 1 and following.output == "ok\n"
    assert sleeper.count() == 0


def test_a_flood_of_output_keeps_its_head_and_tail(episode):
    result = episode.run(r"printf start; head -c 200000000 /dev/zero; printf '\xff\xfeend'", output_bytes=100)
    gap = "\n[... 199,999,910 bytes omitted ...]\n"
    assert result.output == "start" + "\0" * 45 + gap + "\0" * 45 + "\ufffd\ufffdend"
    assert (result.exit_code, result.limit) == (0, None)


def test_memory_counts_the_command_as_a_whole(episode):
    def hold(seconds):
        return episode.python(f"import time; held = b'x' * (80 << 20); time.sleep({seconds})")

    shared = episode.python(
        "import mmap, time; m = mmap.mmap(-1, 300 << 20)\nfor _ in range(300): m.write(b'x' * 2**20)\ntime.sleep(5)"
    )
    one, four, mapped = episode.run_all(hold(0.2), f"{hold(5)} & " * 4 + "wait -n", shared, memory_mb=200)
    assert (one.exit_code, one.limit) == (0, None)
    assert ended_by(episode, four, "memory") and ended_by(episode, mapped, "memory")


def test_memory_shared_by_forks_counts_once(episode):
    script = "import os, time; held = b'x' * (100 << 20); os.fork(); os.fork(); time.sleep(0.3)"
    result = episode.run(episode.python(script), memory_mb=200)
    assert (result.exit_code, result.limit) == (0, None)


def test_processes_and_threads(episode, sleeper):
    threads = "import threading, time\nfor _ in range(60): threading.Thread(target=time.sleep, args=[5]).start()"
    few, many, threaded = episode.run_all(
        "for i in $(seq 10); do sleep 0.1 & done; wait",
        f"for i in $(seq 60); do (setsid {sleeper.command} &); done; sleep 5",
        episode.python(threads),
        processes=20,
    )
    assert (few.exit_code, few.limit) == (0, None)
    assert ended_by(episode, many, "processes") and ended_by(episode, threaded, "processes")
    assert sleeper.count() == 0


def test_forks_are_capped_between_two_looks(episode):
    script = """
import os, time
for _ in range(100):
    if not os.fork():
        time.sleep(5)
        os._exit(0)
    os.write(1, b"+")
"""
    capped, raised = episode.run_all(episode.python(script), "ulimit -f unlimited", processes=10)
    assert 1 <= capped.output.count("+") <= 18
    assert raised.exit_code != 0


@pytest.mark.parametrize(
    "fill",
    [
        "head -c 30M /dev/zero > big",
        "for i in $(seq 30); do head -c 1M /dev/zero > big$i; done",
        "mkdir $TMPDIR/big; for i in 1 2 3; do head -c 4M /dev/zero > $TMPDIR/big/$i; done; chmod 000 $TMPDIR/big",
        "truncate -s 4M big1 big2 big3",
        "mkdir big; cd big; seq 3000 | xargs touch",
    ],
)
def test_after_the_disk_limit_rm_still_works(episode, fill):
    full, look, more, remove, write = episode.run_all(
        fill,
        "sleep 0.1; cat <<< looked",
        "head -c 2M /dev/zero > big-more",
        "sleep 0.1; rm -rf big* $TMPDIR/big",
        "head -c 4M /dev/zero > fits",
        disk_mb=5,
    )
    assert full.limit == more.limit == "disk"
    assert (look.output, look.limit) == ("looked\n", None)
    assert [(each.exit_code, each.limit) for each in (remove, write)] == [(0, None)] * 2


def test_deleted_files_count_while_they_are_open(episode):
    if any("deleted files" in lack for lack in episode.backend.lacks):
        pytest.skip("this back end says that it lacks this")
    script = """
import tempfile, time
files = [tempfile.TemporaryFile() for _ in range(4)]
for file in files: file.write(b"x" * (4 << 20))
time.sleep(5)
"""
    assert episode.run(episode.python(script), disk_mb=5).limit == "disk"


@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf")])
def test_a_limit_must_be_a_positive_number(value):
    with pytest.raises(InputError, match="command_seconds"):
        Limits(command_seconds=value)
