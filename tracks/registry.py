"""Tracks by name. The built-in ones register the way any other does."""

from collections.abc import Mapping

from finbench.core.errors import InputError
from finbench.core.validation import validated
from finbench.harness.run_folder import RunFolder, TrackRecord
from finbench.tracks import discovery
from finbench.tracks.text.definitions import TEXT_TRACKS
from finbench.tracks.text.probe.track import ProbeDefinition
from finbench.tracks.track import Definition, Track

_PROBE = ProbeDefinition()
_TEXT_NAMES = tuple(track.name for track in TEXT_TRACKS)
_BUILT_IN_ORDER = (*_TEXT_NAMES, "t1", "t2", "t3", "t4", "t6", "r1", "r2", "p1")
BUILT_IN = frozenset({_PROBE.name, *_BUILT_IN_ORDER})
_DEFINITIONS: dict[str, Definition] = {track.name: track for track in (_PROBE, *TEXT_TRACKS)}


def register(definition: Definition) -> None:
    _DEFINITIONS[definition.name] = definition


def names() -> list[str]:
    """Those of `definitions`, without importing any."""
    return [*_BUILT_IN_ORDER, *(name for name in _DEFINITIONS if name not in BUILT_IN)]


def definitions() -> list[Definition]:
    """The benchmark's tracks. The cutoff probe runs as a track, but has a command of its own."""
    # These take half a second to import, which a text run is spared.
    from finbench.tracks.execution.tasks import TASKS
    from finbench.tracks.policy.track import PolicyDefinition
    from finbench.tracks.research.r1.track import AlphaDefinition
    from finbench.tracks.research.r2.track import MiningDefinition

    built_in: tuple[Definition, ...] = (*TASKS, AlphaDefinition(), MiningDefinition(), PolicyDefinition())
    for definition in built_in:
        _DEFINITIONS.setdefault(definition.name, definition)
    return [_DEFINITIONS[name] for name in names()]


def all_definitions() -> list[Definition]:
    """With those of the plugins, which this imports."""
    if discovery.search:
        discovery.search()
    return definitions()


def find(name: str, run: RunFolder | None = None) -> Definition:
    """`run` is the folder that holds the track, if one does."""
    if name not in _DEFINITIONS:
        known = [definition.name for definition in (definitions if name in BUILT_IN else all_definitions)()]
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
