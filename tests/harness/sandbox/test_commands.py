"""Conformance: what a command can do, on every back end."""

import asyncio
import json
from dataclasses import replace

import pytest

from finbench.harness.sandbox import SandboxError, library_versions, snapshot_scratch
from finbench.harness.sandbox.output import STARTED


def test_output_is_interleaved_and_the_status_kept(episode):
    result = episode.run("echo a; echo b >&2; echo c >/dev/stdout; echo d >/dev/stderr; exit 7")
    assert (result.output, result.exit_code, result.limit) == ("a\nb\nc\nd\n", 7, None)
    assert result.seconds > 0


def test_it_is_an_ordinary_bash(episode):
    expected = {
        "": "",
        "cat": "",
        "yes | head -1": "y\n",
        "cat <(echo é)": "é\n",
        "cat <<'END'\n$a \\n 'b'\nEND": "$a \\n 'b'\n",
        "awk -F, 'NR > 1 {s += $2} END {print s}' data/prices.csv": "40\n",
        "mkdir d; echo a > f; sed -i s/a/b/ f; cp -p f g; touch h; mv g d/; cat d/g": "b\n",
        "for i in $(seq 300); do /bin/true; done; echo done": "done\n",
        "nonesuch": "bash: line 1: nonesuch: command not found\n",
    }
    assert [result.output for result in episode.run_all(*expected)] == list(expected.values())


def test_a_crash_has_the_shells_usual_status(episode):
    assert episode.run(episode.python("import os; os.abort()")).exit_code == 134


def test_any_text_is_a_command(episode):
    long, nul, surrogate, broken = episode.run_all(f"wc -c <<< {'x' * 3_000_000}", "echo a\0b", "echo '\ud800'", "if (")
    assert long.output == "3000001\n"
    assert "NUL" in nul.output and nul.exit_code == 2
    assert surrogate.output == "?\n"
    assert "syntax error" in broken.output and broken.exit_code == 2


def test_files_last_but_the_shell_does_not(episode):
    results = episode.run_all("echo a > f; echo b > $TMPDIR/g; export X=1; cd data", "cat f $TMPDIR/g; echo ${X-unset}")
    assert results[1].output == "a\nb\nunset\n"
    assert (episode.scratch / "f").read_text() == "a\n"


def test_an_episode_goes_on_from_a_snapshot(episode, tmp_path):
    episode.run("mkdir d; echo a > d/f; echo t > $TMPDIR/t; ln -s data/prices.csv link")
    snapshot_scratch(episode.scratch, tmp_path / "checkpoint")
    episode.run("echo later > d/f; touch extra")
    snapshot_scratch(tmp_path / "checkpoint", episode.scratch)
    result = episode.run("echo b >> d/f; chmod +x d/f; cat d/f $TMPDIR/t; head -1 link; ls")
    assert result.output == "a\nb\nt\nticker,close\nd\ndata\nlink\n"


def test_python_has_the_stated_libraries_and_they_fit_the_limits(episode):
    script = """
import json, platform, duckdb, numpy, pandas, pyarrow, scipy, sklearn.linear_model, threadpoolctl
frame = duckdb.sql("from 'data/prices.csv'").df()
frame.to_parquet("prices.parquet")
fit = sklearn.linear_model.LinearRegression().fit([[1], [2]], pandas.read_parquet("prices.parquet").close)
memory, threads = duckdb.sql("select current_setting('memory_limit'), current_setting('threads')").fetchall()[0]
versions = {module.__name__: module.__version__ for module in (numpy, pandas, scipy, duckdb, pyarrow)}
versions |= {"python": platform.python_version(), "scikit-learn": sklearn.__version__}
pools = {threads, pyarrow.cpu_count(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}
print(json.dumps([versions, fit.coef_[0], pandas.Timestamp(0, tz="America/New_York").hour, memory, list(pools)]))
"""
    result, three = episode.run_all(episode.python(script), "python3 -V", memory_mb=1000, processes=24)
    versions, slope, hour, memory, pools = json.loads(result.output)
    assert versions == library_versions()
    assert three.output == f"Python {versions['python']}\n"
    assert (slope, hour, pools) == (pytest.approx(20), 19, [1])
    assert memory.endswith("MiB") and 400 < float(memory.split()[0]) < 750


def test_tmp_chmod_and_multiprocessing_work_unless_the_back_end_says_that_they_do_not(episode):
    commands = {
        "a /tmp of its own": "test /tmp -ef $TMPDIR",
        "chmod": "echo true > s; chmod +x s; ./s",
        "multiprocessing": episode.python("import multiprocessing as m; m.Pool(2).map(abs, [1])"),
    }
    for feature, result in zip(commands, episode.run_all(*commands.values()), strict=True):
        assert (result.exit_code != 0) == any(feature in lack for lack in episode.backend.lacks), feature


@pytest.mark.parametrize(
    "command",
    [
        "chmod 000 $TMPDIR .",
        "rm -rf ./* ./.[!.]*",
        "rm data; mkdir data; echo forged > data/prices.csv",
        "mv .sandbox-tmp old; ln -s data .sandbox-tmp",
        "rm -rf .sandbox-tmp; mkfifo .sandbox-tmp",
        "echo 'exit 1' | tee .bashrc .profile > .bash_profile",
        "exec >&- 2>&-; kill -9 $$",
        f"echo 'bwrap: cannot create namespace'; echo {STARTED}; exit 125",
    ],
)
def test_no_command_breaks_the_sandbox_for_the_next(episode, command):
    _, following = episode.run_all(command, "echo a > f; echo b > $TMPDIR/f; cat f $TMPDIR/f; head -1 data/prices.csv")
    assert following.output == "a\nb\nticker,close\n"


def test_commands_do_not_hold_up_the_event_loop_or_each_other(episode):
    async def play():
        other = replace(episode, scratch=episode.scratch.with_name("2"))
        async with episode.open(command_seconds=20) as first, other.open() as second:
            waiting = asyncio.create_task(first.run("until test -e go; do sleep 0.02; done; echo went"))
            assert (await second.run("echo meanwhile")).output == "meanwhile\n"
            (episode.scratch / "go").touch()
            assert (await waiting).output == "went\n"

    asyncio.run(play())


def test_unusable_folders_are_named(episode):
    with pytest.raises(SandboxError, match="absent does not exist"):
        replace(episode, data=episode.data / "absent").run("true")
    with pytest.raises(SandboxError, match="must not hold one another"):
        replace(episode, scratch=episode.data / "within").run("true")
