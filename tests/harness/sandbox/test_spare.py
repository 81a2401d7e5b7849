"""The shell that starts while the model thinks must be the same as one that starts with its command."""

import asyncio
import os

import psutil
import pytest

from finbench.harness.sandbox import remove_scratch
from tests.support.commands import wait_until

pytestmark = pytest.mark.parametrize("backend", ["bubblewrap", "sandlock"], indirect=True)

SELF = "id; ulimit -a; env | sort; cat; cat data/prices.csv note; echo x >> data/prices.csv; cat /etc/shadow; echo é"


def spares(sandbox):
    family = psutil.Process(sandbox._warden.pid).children(recursive=True)
    return [process for process in family if process.name() == "bash"]


async def spare_of(sandbox):
    await asyncio.to_thread(wait_until, lambda: spares(sandbox))
    return spares(sandbox)[0]


def test_a_spare_shell_is_confined_and_limited_alike_and_ends_with_the_episode(episode):
    async def play():
        async with episode.open(command_seconds=3) as sandbox:
            first = await sandbox.run(f"echo kept > note; {SELF}")
            await spare_of(sandbox)
            assert (await sandbox.run(f"#{'x' * 200_000}\n{SELF}")).output == first.output.replace("line 1", "line 2")
            await spare_of(sandbox)
            assert (await sandbox.run("sleep 60")).limit == "time"
            return await spare_of(sandbox)

    assert not asyncio.run(play()).is_running()


def test_a_spare_shell_that_died_or_is_out_of_date_is_not_used(episode):
    async def play():
        async with episode.open() as sandbox:
            await sandbox.run("echo old > note")
            spare = await spare_of(sandbox)
            spare.kill()
            warden = psutil.Process(sandbox._warden.pid)
            await asyncio.to_thread(wait_until, lambda: all(c.status() == "zombie" for c in warden.children()))
            assert (await sandbox.run("cat note")).output == "old\n"

            await spare_of(sandbox)
            owner = episode.scratch.stat().st_uid
            remove_scratch(episode.scratch)
            episode.scratch.mkdir()
            os.chown(episode.scratch, owner, -1)
            (episode.scratch / "note").write_text("new\n")
            assert (await sandbox.run("cat note")).output == "new\n"

    asyncio.run(play())
