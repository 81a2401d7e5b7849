"""Choosing fails closed. The only programs on the PATH here are the tests' own, so no Docker engine is asked."""

import asyncio
import json
import os
import sys

import pytest

from finbench.core.errors import InputError
from finbench.harness.sandbox import Limits, SandboxError, Workspace, choose, choose_backend, diagnose
from finbench.harness.sandbox.docker import Docker, dockerfile
from finbench.harness.sandbox.libraries import library_versions
from finbench.harness.sandbox.output import STARTED


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.delenv("FINBENCH_SANDBOX", raising=False)

    def install(name, source):
        (folder / name).write_text(f"#!{sys.executable}\nimport json, os, sys\n{source}")
        (folder / name).chmod(0o755)

    return install


def refusal(name=None):
    with pytest.raises(SandboxError) as caught:
        asyncio.run(choose_backend(name))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_none_means_no_sandbox(install, monkeypatch):
    monkeypatch.setenv("FINBENCH_SANDBOX", "none")
    assert refusal() == refusal("bubblewrap") == "no sandbox: FINBENCH_SANDBOX is none; unset it to get one"
    assert [(each.name, each.works) for each in asyncio.run(diagnose())] == [
        ("bubblewrap", False),
        ("sandlock", False),
        ("docker", False),
    ]


def test_an_unknown_name_is_bad_input(install, monkeypatch):
    monkeypatch.setenv("FINBENCH_SANDBOX", "off")
    with pytest.raises(InputError, match="FINBENCH_SANDBOX must be one of bubblewrap, sandlock, docker, none"):
        asyncio.run(choose_backend())


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_a_restricted_bubblewrap_is_explained_and_passed_over(install):
    assert "bwrap is not installed" in refusal("bubblewrap") and "apt install" in refusal("bubblewrap")
    install("bwrap", "sys.exit('bwrap: setting up uid map: Permission denied')")
    bubblewrap, sandlock, docker = asyncio.run(diagnose())
    assert (bubblewrap.works, bubblewrap.detail) == (False, "bwrap: setting up uid map: Permission denied")
    assert "AppArmor" in bubblewrap.remedy
    assert (docker.works, docker.detail) == (False, "docker is not installed")
    if sandlock.works:
        assert asyncio.run(choose_backend()).name == "sandlock"
    else:
        assert sandlock.detail in refusal()


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        ("sys.exit('Cannot connect to the Docker daemon')", "no Docker engine answers"),
        ("", "its image has not been built"),
        ("print('abc') if sys.argv[1] == 'images' else sys.exit('mounts denied')", "mounts denied"),
    ],
)
def test_docker_fails_closed(install, client, cause):
    install("docker", client)
    message = refusal("docker")
    assert cause in message and "docker build -t finbench-sandbox:" in message


def test_a_back_end_that_does_not_confine_is_refused(install, tmp_path):
    install(
        "docker",
        f"""
if sys.argv[1] == "images": sys.exit(print("abc"))
os.chdir({str(tmp_path)!r})
os.execve("/bin/bash", sys.argv[sys.argv.index("/bin/bash"):], {{"PATH": "/usr/bin:/bin"}})
""",
    )
    assert "failed its self-check: a command could read a file outside" in refusal("docker")


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("--unshare-net", "--unshare-ipc", "could connect to a socket outside"),
        ("--ro-bind", "--bind", "could change a file outside its scratch folder"),
    ],
)
@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
def test_the_self_check_notices_a_single_missing_guard(backend, monkeypatch, old, new, fault):
    class Weakened(type(backend)):
        def launch(self, workspace, kit):
            launch = super().launch(workspace, kit)
            at = launch.argv.index(old)  # the first read-only mount is the data
            launch.argv[at] = new
            return launch

    monkeypatch.setattr(choose, "BACKENDS", (Weakened(),))
    assert fault in refusal()


def test_a_container_that_runs_out_of_time_is_removed(install, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    log = tmp_path / "calls"
    install(
        "docker",
        f"""
with open({str(log)!r}, "a") as log: print(json.dumps([sys.argv[1:], dict(os.environ)]), file=log)
print({STARTED!r}, flush=True)
if sys.argv[1] == "run": __import__("time").sleep(20)
""",
    )
    (tmp_path / "a,b").mkdir()

    async def play():
        async with Docker().open(Workspace(tmp_path / "a,b", tmp_path / "s", Limits(command_seconds=0.1))) as sandbox:
            return await sandbox.run("true")

    assert asyncio.run(play()).limit == "time"
    _, run, remove = (json.loads(line)[0] for line in log.read_text().splitlines())
    assert remove[:2] == ["rm", "--force"] and f"--name={remove[2]}" in run
    assert f'--mount=type=bind,"source={os.path.realpath(tmp_path)}/a,b",target=/scratch/data,readonly' in run
    assert "made-up-key" not in log.read_text()


def test_the_image_has_the_stated_versions():
    versions = library_versions()
    assert f"FROM python:{versions.pop('python')}-slim" in dockerfile()
    assert all(f" {name}=={version}" in dockerfile() for name, version in versions.items())
