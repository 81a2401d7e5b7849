"""The further analyses, track by track, and then the table of text sources by model."""

from collections.abc import Sequence

from finbench.runs.analysis import Analysis, TrackAnalysis
from finbench.terminal.output import figure, heading, paragraph, print_table, say
from finbench.terminal.sections import SECTIONS
from finbench.tracks.text.scores import TextRow

_QUALIFIERS = (
    "simulated player",
    "Python function",
    "function changed",
    "may be memory",
    "low coverage",
    "incomplete",
    "short sample",
    "model id changed",
)


def print_analysis(analysis: Analysis) -> None:
    several_runs = len({path for track in analysis.tracks for path in track.runs}) > 1
    for track in analysis.tracks:
        if track.sections:
            _print_track(track, f" ({', '.join(map(str, track.runs))})" if several_runs else "")
    if "sources" in analysis.sections:
        _print_sources(analysis.tracks)
    paragraph(
        "± is a 95% interval. Only tiers allow for the number of comparisons: among the other figures, one in twenty"
        " will stand out by chance. --json says why a figure is n/a.",
        "dim",
    )


def _print_track(track: TrackAnalysis, source: str) -> None:
    heading(f"{track.track}  {track.title}{source}{'  [simulated data]' if track.simulated else ''}", "bold underline")
    for flag in _QUALIFIERS:
        if models := [row.model for row in track.headline if flag in row.flags]:
            paragraph(f"{flag}: {', '.join(models)}")
    say()
    for name, rows in track.sections.items():
        if rows:
            section = SECTIONS[name]
            heading(section.title, minor=True)
            section.show(rows)
            paragraph(section.reading, "dim")
            say()
    if absent := [f"{name} ({SECTIONS[name].needs})" for name, rows in track.sections.items() if not rows]:
        paragraph(f"Not shown: {'; '.join(absent)}.", "dim")
        say()


def _print_sources(tracks: Sequence[TrackAnalysis]) -> None:
    models = dict.fromkeys(row.model for track in tracks for row in track.headline)
    rows = [{row.model: row for row in track.headline} for track in tracks]
    simulated = [track.track for track in tracks if track.simulated]
    for measure, title in (("ic", "IC"), ("delta_ic", "ΔIC")):
        label = f"  [simulated data: {', '.join(simulated)}]" if simulated else ""
        heading(f"{title} by text source{label}")
        lines = ([model, *(_cell(by_model.get(model), measure) for by_model in rows)] for model in models)
        print_table(["model", *(track.track for track in tracks)], lines)
        say()
    paragraph("* skill; ? may be memory. Each source has its own events and horizon.", "dim")


def _cell(row: TextRow | None, measure: str) -> str:
    if row is None:
        return ""
    return ("*" if row.skill else "?" if "may be memory" in row.flags else "") + figure(getattr(row, measure), "+.2f")
