"""Working out an r1 result again from the kept model, and comparing it with what the run recorded."""

import math
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

import numpy as np

from finbench.core.errors import InputError
from finbench.core.undefined import as_json
from finbench.graders.alpha.causality import changed_rows
from finbench.harness.run_folder import RunFolder
from finbench.harness.sandbox import choose_backend
from finbench.runs.transcript import find_trials
from finbench.tracks.registry import open_track
from finbench.tracks.research.lab import read_experiments
from finbench.tracks.research.r1.notebook import Notebook
from finbench.tracks.research.r1.rollout import open_studies
from finbench.tracks.research.r1.submission import MODEL, Verification, load_predictions, verify
from finbench.tracks.research.r1.track import AlphaTrack

_RELATIVE_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Regenerated:
    trial: str
    model: str
    seed: int
    simulated: bool
    result: Verification
    differences: list[str]
    """What is not as it was recorded."""


async def regenerate(run: RunFolder, wanted: str | None = None) -> AsyncIterator[Regenerated]:
    """Asks no language model, and changes nothing in the run."""
    trials = find_trials(run, wanted)
    trials = trials[(trials["track"] == "r1") & trials["answer"].notna()]
    if trials.empty:
        raise InputError(f"{run.path}: no r1 rollout{f' of {wanted}' if wanted else ''} has submitted a model")
    track = open_track("r1", run, run.manifest().tracks["r1"])
    assert isinstance(track, AlphaTrack)
    market, isolated = track.market, (await choose_backend()).run_once
    for trial in trials.itertuples():
        folder = market.rollout_folder(trial.trial)
        if not (folder / MODEL).is_dir():
            raise InputError(f"{folder / MODEL}: the submitted model is missing from the run")
        notebook = Notebook(read_experiments(track.folder, [trial.trial])[trial.trial])
        async with open_studies(market, isolated, track.options, None) as studies:
            exposure = trial.answer["max_exposure"]
            result, predictions = await verify(studies, notebook, isolated, track.options, trial.trial, exposure)
        # A crash's message may name a temporary folder.
        differences = [name for name in _differences(trial.answer, as_json(result)) if name != "detail"]
        if predictions is not None and "verdict" not in differences and result.verdict != "nondeterministic":
            kept, holdout = np.asarray(load_predictions(folder)), market.holdout
            if len(kept) != len(predictions) or len(changed_rows(holdout, kept, predictions, holdout.span[1])):
                differences.append("predictions")
        yield Regenerated(trial.trial, trial.model, int(trial.seed), track.simulated, result, differences)


def _differences(before: object, after: object, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before:
            yield from _differences(before[key], after.get(key), f"{name}.{key}".lstrip("."))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        if any(any(_differences(*pair, name)) for pair in zip(before, after, strict=True)):
            yield name
    elif isinstance(before, float) and isinstance(after, float):
        if not math.isclose(before, after, rel_tol=_RELATIVE_TOLERANCE, abs_tol=1e-9):
            yield name
    elif before != after:
        yield name
