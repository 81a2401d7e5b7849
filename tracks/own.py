"""Users' own tracks in a run. Their definitions can be edited between sittings, which must not go unnoticed."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from finbench.core.errors import InputError
from finbench.core.hashing import digest
from finbench.core.templates import Template
from finbench.core.validation import Record
from finbench.harness.run_folder import TrackRecord
from finbench.tracks.execution.options import ExecutionOptions
from finbench.tracks.execution.task import Task
from finbench.tracks.execution.track import ExecutionTrack
from finbench.tracks.text.definition import TextDefinition
from finbench.tracks.text.options import TextOptions
from finbench.tracks.text.track import TextTrack
from finbench.tracks.track import Track

_DEFINITION = "definition"


class OwnTextDefinition(TextDefinition):
    def open(self, folder: Path, options: Record, recorded: TrackRecord | None) -> TextTrack:
        assert isinstance(options, TextOptions)
        track = _OwnText(self, folder, options, recorded)
        _refuse_another_definition(track)  # Scores and P&L read the definition too.
        return track


class _OwnText(TextTrack):
    @property
    def prompts(self) -> dict[str, str]:
        own = self.definition
        return super().prompts | {_DEFINITION: digest(own.document, own.horizon, own.adjustment, own.shows_trailing)}


@dataclass(frozen=True)
class OwnTask(Task):
    sheet_text: str = field(kw_only=True)
    code_digest: str = field(kw_only=True)

    @cached_property
    def sheet(self) -> Template:
        return Template(Path("sheet.md"), self.sheet_text)

    def open(self, folder: Path, options: Record, recorded: TrackRecord | None) -> ExecutionTrack:
        assert isinstance(options, ExecutionOptions)
        return _OwnExecution(self, folder, options, recorded)


class _OwnExecution(ExecutionTrack):
    @property
    def prompts(self) -> dict[str, str]:
        assert isinstance(self.task, OwnTask)
        return super().prompts | {_DEFINITION: digest(self.task.code_digest, self.task.sheet.digest)}

    def refuse_changes(self) -> None:
        _refuse_another_definition(self)
        super().refuse_changes()


def _refuse_another_definition(track: Track) -> None:
    if track.recorded and track.recorded.prompts.get(_DEFINITION) != track.prompts[_DEFINITION]:
        raise InputError(f"{track.name} was defined otherwise when this run was made; restore it, or use a new --out")
