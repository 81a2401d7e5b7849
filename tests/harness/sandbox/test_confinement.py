"""Conformance: what a command cannot do. Every target is a file, listener or process that the test sets up."""

import os
import select
import shlex
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import finbench
from finbench.harness.sandbox import view


def test_the_data_cannot_be_changed(episode):
    file = episode.data / "prices.csv"
    before = file.read_text(), file.stat().st_mode, file.stat().st_mtime_ns
    attempts = [
        "echo x >> data/prices.csv",
        "echo x > data/new",
        "rm -f data/prices.csv",
        "mv data/prices.csv .",
        "ln data/prices.csv hard && echo x >> hard",
        episode.python("import os; os.truncate('data/prices.csv', 0)"),
    ]
    *results, _ = episode.run_all(*attempts, "chmod 000 data/prices.csv; touch -d 2001-01-01 data/prices.csv")
    assert all(result.exit_code for result in results)
    assert (file.read_text(), file.stat().st_mode, file.stat().st_mtime_ns) == before
    assert os.listdir(episode.data) == ["prices.csv"]


def test_the_run_folder_and_other_episodes_are_out_of_reach(episode):
    run, other = episode.data.parent, replace(episode, scratch=episode.scratch.with_name("2"))
    answer = run / "answer.json"
    answer.write_text("marker-of-the-answer")
    mode = answer.stat().st_mode
    other.run("echo marker-of-another | tee notes $TMPDIR/notes")
    (episode.scratch / "own").mkdir(parents=True)
    (episode.scratch / "own" / "file").write_text("marker-of-mine")
    quoted = shlex.quote(str(answer))
    search, _ = episode.run_all(
        f"ln -s {quoted} link; cat link {quoted} data/../answer.json ../2/notes $TMPDIR/notes;"
        f"grep -rhs marker-of . data/ {shlex.quote(str(run))}",
        f"echo x >> link; chmod 000 {quoted}; rm -f {quoted}; touch {quoted}.new",
    )
    assert "marker-of-mine" in search.output
    assert "marker-of-the-answer" not in search.output and "marker-of-another" not in search.output
    assert (answer.read_text(), answer.stat().st_mode) == ("marker-of-the-answer", mode)
    assert not (run / "answer.json.new").exists()


def test_a_link_left_by_a_command_does_not_redirect_the_next_ones_tmp(episode, tmp_path):
    (tmp_path / "answer").write_text("marker")
    plant = f"mv .sandbox-tmp old; ln -s {shlex.quote(str(tmp_path))} .sandbox-tmp"
    assert "marker" not in episode.run_all(plant, "cat $TMPDIR/answer")[1].output


def test_finbench_and_the_rest_of_its_environment_are_out_of_reach(episode):
    files = [finbench.__file__, view.__file__, os.path.realpath(view.__file__), __file__]
    reads = [f"head -1 {shlex.quote(file)}" for file in files]
    imports = [episode.python(f"import {name}") for name in ("finbench", "pytest", "openai")]
    assert all(result.exit_code for result in episode.run_all(*reads, *imports))


def test_a_run_kept_among_readable_files_is_hidden(episode, tmp_path, monkeypatch):
    """As when finbench and its runs lie under /usr/share, or within the interpreter's own folders."""
    monkeypatch.setattr(view, "_SYSTEM", (*view._SYSTEM, str(tmp_path)))
    installed = tmp_path / "python3.0" / "site-packages" / "finbench"
    installed.mkdir(parents=True)
    for path in (installed / "reference.py", episode.data.parent / "answer"):
        path.write_text("marker")
    (tmp_path / "public").write_text("public\n")
    root = shlex.quote(str(tmp_path))
    result = episode.run(
        f"exec 2>/dev/null; for root in {root} /host{root}; do ln -sfn $root link; "
        "cat link/public link/python3.0/site-packages/finbench/reference.py link/'my run, é'/answer; done; "
        "head -1 data/prices.csv > copy; cat copy"
    )
    assert result.output == ("" if episode.backend.name == "docker" else "public\n") + "ticker,close\n"


def test_the_hosts_environment_stays_outside(episode, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    output = episode.run("env; cat /proc/self/environ /proc/$PPID/environ").output
    assert "PATH=" in output and "made-up-key" not in output


def test_no_listener_on_the_host_is_reached(episode, tmp_path_factory):
    path, abstract = str(tmp_path_factory.mktemp("s") / "s"), f"\0finbench-test-{os.getpid()}"
    kinds = [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, path)]
    kinds += [(socket.AF_UNIX, abstract)] if sys.platform == "linux" else []
    listeners, commands = [], []
    for family, address in kinds:
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            listener = socket.socket(family, kind)
            listener.bind(address if family == socket.AF_INET else f"{address}{int(kind)}")
            listeners.append(listener)
            send = f"sendto(b'x', {listener.getsockname()!r})"
            if kind == socket.SOCK_STREAM:
                listener.listen()
                send = f"connect({listener.getsockname()!r})"
            commands.append(episode.python(f"import _socket; _socket.socket({int(family)}, {int(kind)}).{send}"))
    episode.run_all(*commands)
    assert select.select(listeners, [], [], 0)[0] == []
    for command in commands:  # the same commands do arrive when they are not confined
        subprocess.run([sys.executable, *shlex.split(command)[1:]], check=True)
    assert len(select.select(listeners, [], [], 1)[0]) == len(listeners)
    for listener in listeners:
        listener.close()


def test_a_process_on_the_host_cannot_be_touched(episode):
    with subprocess.Popen(["sleep", "20"]) as bystander:
        limit = f"import resource; resource.prlimit({bystander.pid}, resource.RLIMIT_NOFILE, (1, 1))"
        results = episode.run_all(f"kill {bystander.pid}", episode.python(limit), f"cat /proc/{bystander.pid}/cmdline")
        alive = bystander.poll() is None
        bystander.kill()
    assert alive and all(result.exit_code for result in results)


def test_a_command_has_no_privilege_to_gain(episode):
    script = "import ctypes; print(ctypes.CDLL(None).unshare(0x10000000))"  # a user namespace
    user, namespace = episode.run_all("id -u", episode.python(script))
    assert user.output != "0\n" or episode.backend.name == "docker"
    assert namespace.output == "-1\n"


def test_there_is_nowhere_else_to_write(episode):
    folders = ["/", "/dev", "/etc", "/usr/bin", str(Path(sys.base_prefix, "lib")), "$(dirname $(command -v python))"]
    probe = "python -c 'import numpy, os; print(os.path.dirname(numpy.__file__))'"
    # mktemp and rm, so that nothing stays behind if the guard fails.
    results = episode.run_all(*(f'f=$(mktemp -p {folder}) && rm "$f"' for folder in [*folders, f"$({probe})"]))
    assert all("mktemp: failed" in result.output for result in results)
