"""Conformance: nothing outlives a command, an episode or finbench."""

import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from finbench.harness.sandbox import SandboxError


def test_daemons_end_with_their_command(episode, sleeper):
    async def play():
        async with episode.open(command_seconds=15) as sandbox:
            daemons = f"(setsid {sleeper.command} &); nohup {sleeper.command} >/dev/null 2>&1 &"
            running = asyncio.create_task(sandbox.run(f"{daemons} until test -e go; do sleep 0.02; done"))
            await asyncio.to_thread(sleeper.wait_for, 2)
            (episode.scratch / "go").touch()
            assert (await running).limit is None
            assert sleeper.count() == 0

    asyncio.run(play())


def test_cancelling_kills_the_command_and_the_episode_goes_on(episode, sleeper):
    async def play():
        async with episode.open() as sandbox:
            running = asyncio.create_task(sandbox.run(f"(setsid {sleeper.command} &); {sleeper.command}"))
            await asyncio.to_thread(sleeper.wait_for, 2)
            running.cancel()
            with pytest.raises(asyncio.CancelledError):
                await running
            assert sleeper.count() == 0
            assert (await sandbox.run("echo next")).output == "next\n"

    asyncio.run(play())


@pytest.mark.parametrize("seconds", [0, 0.002, 0.02, 0.2])
def test_an_episode_cancelled_at_any_point_leaves_nothing(episode, sleeper, seconds):
    async def play():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(seconds), sandbox:
                await sandbox.run(sleeper.command)

    sandbox = episode.open()
    children, descriptors = psutil.Process().children(), psutil.Process().num_fds()
    asyncio.run(play())
    assert sleeper.count() == 0
    assert set(psutil.Process().children()) <= set(children) and psutil.Process().num_fds() <= descriptors


HOST = """
import asyncio, sys
from pathlib import Path
from finbench.harness.sandbox import Workspace, choose_backend

async def play(name, data, scratch, command):
    async with (await choose_backend(name)).open(Workspace(Path(data), Path(scratch))) as sandbox:
        await sandbox.run(command)

asyncio.run(play(*sys.argv[1:]))
"""


def test_kill_9_of_finbench_leaves_no_process_and_no_temporary_file(episode, sleeper, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    command = f"(setsid {sleeper.command} &); {sleeper.command}"
    argv = [sys.executable, "-c", HOST, episode.backend.name, episode.data, episode.scratch, command]
    with subprocess.Popen(argv, env=os.environ | {"TMPDIR": str(temporary)}, start_new_session=True) as host:
        sleeper.wait_for(2)
        (warden,) = psutil.Process(host.pid).children()
        (kit,) = (word for word in warden.cmdline() if os.path.basename(word).startswith("finbench-"))
        assert os.path.isdir(kit)
        os.killpg(host.pid, signal.SIGKILL)
    sleeper.wait_for(0)
    deadline = time.monotonic() + 10
    while os.path.exists(kit) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not os.path.exists(kit)


def test_the_loss_of_the_warden_is_the_sandboxs_failure(episode, sleeper):
    async def play():
        async with episode.open() as sandbox:
            running = asyncio.create_task(sandbox.run(f"exec {sleeper.command}"))
            await asyncio.to_thread(sleeper.wait_for, 1)
            sandbox._warden.kill()
            with pytest.raises(SandboxError, match="warden process was killed"):
                await running

    if episode.backend.name == "docker":
        pytest.skip("only the warden can stop a container")
    asyncio.run(play())
    sleeper.wait_for(0)
