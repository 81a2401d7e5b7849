"""finbench show"""

from typing import Annotated

import typer

from finbench.cli.flags import AsJson, Run

_MOST_LISTED = 50


def show(
    run: Run,
    trial: Annotated[
        str | None,
        typer.Argument(help="The start of a trial's id. An event, model, track or outcome lists its trials."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a run's trials, or show one trial's full exchange."""
    from finbench.harness.run_folder import RunFolder
    from finbench.runs.table_files import records
    from finbench.runs.transcript import LISTED, find_trials, read_transcript
    from finbench.terminal.output import print_json, print_table, tell
    from finbench.terminal.transcript import print_transcript

    folder = RunFolder(run)
    found = find_trials(folder, trial)
    if trial is not None and len(found) == 1:
        (print_json if as_json else print_transcript)(read_transcript(folder, found))
    elif as_json:
        print_json({"trials": records(found[LISTED])})
    else:
        shown = found[LISTED].head(_MOST_LISTED).astype(str)
        lines = shown.assign(trial=shown["trial"].str[:10]).to_numpy().tolist()
        tracks = folder.manifest().tracks
        simulated = [tracks[name].simulated for name in shown["track"]]
        print_table(LISTED, lines, words=len(LISTED), whole=(0, 6), simulated=simulated)
        if made_up := [name for name in shown["track"].unique() if tracks[name].simulated]:
            tell(f"simulated data: {', '.join(made_up)}")
        if len(found) > len(shown):
            tell(f"{len(found) - len(shown):,} more: name an event, model, track or outcome, or use --json")
