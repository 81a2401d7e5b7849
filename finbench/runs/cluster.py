"""Joining the cluster that a request names."""

import socket
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from finbench.core.errors import InputError
from finbench.core.hashing import digest
from finbench.harness.run_folder import RunFolder
from finbench.runs.plugins import find_tracks_in_plugins
from finbench.runs.preparation import Plan
from finbench.tracks.players.roster import PLAYERS
from finbench.tracks.registry import open_track
from finbench.tracks.track import Track

if TYPE_CHECKING:
    from finbench.harness.cluster.cluster import Cluster


def join_cluster(
    address: str, plan: Plan, memory_mb: float | None, tell: Callable[[str], None]
) -> AbstractAsyncContextManager["Cluster"]:
    if find_spec("distributed") is None:
        raise InputError('--cluster needs Dask: install finbench with its extra, as in pip install ".[cluster]"')
    from finbench.harness.cluster.cluster import join
    from finbench.harness.cluster.station import Brief, versions

    folder = plan.run.path.resolve()
    brief = Brief(
        f"finbench-{digest(socket.gethostname(), str(folder))[:12]}",
        versions(),
        [card for card in plan.cards.values() if card.name not in PLAYERS],
        {name: partial(_open_copy, name) for name, track in plan.tracks.items() if track.needs_sandbox},
        memory_mb,
    )
    return join(address, brief, folder, tell)


def _open_copy(name: str, folder: Path) -> Track:
    find_tracks_in_plugins()  # The worker's own.
    run = RunFolder(folder)
    track = open_track(name, run, run.manifest().tracks[name])
    track.refuse_changes()  # The worker's prompts must be the client's.
    return track
