"""Tracks by name. The built-in ones register the way any other does."""

from collections.abc import Mapping

from finbench.core.errors import InputError
from finbench.core.validation import validated
from finbench.harness.run_folder import RunFolder, TrackRecord
from finbench.tracks import discovery
from finbench.tracks.execution.tasks import TASKS
from finbench.tracks.policy.track import PolicyDefinition
from finbench.tracks.research.r1.track import AlphaDefinition
from finbench.tracks.research.r2.track import MiningDefinition
from finbench.tracks.text.definitions import TEXT_TRACKS
from finbench.tracks.text.probe.track import ProbeDefinition
from finbench.tracks.track import Definition, Track

_PROBE = ProbeDefinition()
_DEFINITIONS: dict[str, Definition] = {_PROBE.name: _PROBE}


def register(definition: Definition) -> None:
    _DEFINITIONS[definition.name] = definition


def definitions() -> list[Definition]:
    """The benchmark's tracks. The cutoff probe runs as a track, but has a command of its own."""
    return [definition for definition in _DEFINITIONS.values() if definition is not _PROBE]


def all_definitions() -> list[Definition]:
    """With those of the plugins, which this imports."""
    if discovery.search:
        discovery.search()
    return definitions()


def find(name: str, run: RunFolder | None = None) -> Definition:
    """`run` is the folder that holds the track, if one does."""
    if name not in _DEFINITIONS:
        known = [definition.name for definition in all_definitions()]
        if name not in known and run:
            raise InputError(
                f"{run.path} needs the track {name}, which is not loaded; a run folder holds no code, so list the file"
                " that defines it under `plugins` in your own finbench.toml, or in Python call finbench.register first"
            )
        if name not in known:
            raise InputError(f"unknown track {name}; the tracks are {', '.join(known)}")
    return _DEFINITIONS[name]


def open_track(
    name: str, run: RunFolder, recorded: TrackRecord | None, given: Mapping[str, str] | None = None
) -> Track:
    """The track in `run`, with `given` options over the recorded ones over the defaults."""
    definition = find(name, run if recorded else None)
    values = definition.defaults.model_dump() | (recorded.options if recorded else {}) | dict(given or {})
    options = validated(type(definition.defaults), values, f"--set for {name}")
    return definition.open(run.track_path(name), options, recorded)


for _definition in (*TEXT_TRACKS, *TASKS, AlphaDefinition(), MiningDefinition(), PolicyDefinition()):
    register(_definition)
BUILT_IN = frozenset(_DEFINITIONS)
