"""Which model plays which track, on which arms and seeds."""

from collections.abc import Sequence

from finbench.core.errors import InputError
from finbench.core.validation import first_change
from finbench.harness.models.card import ModelCard
from finbench.harness.models.catalogue import find_card
from finbench.harness.run_folder import Job, Manifest
from finbench.runs.request import RunRequest
from finbench.tracks import registry
from finbench.tracks.players.roster import PLAYERS, PREFIX
from finbench.tracks.track import Track


def choose_jobs(request: RunRequest, tracks: Sequence[Track], manifest: Manifest) -> list[Job]:
    for arm in request.arms:
        if not any(arm in track.arms for track in tracks):
            offered = ", ".join(dict.fromkeys(arm for track in tracks for arm in track.arms))
            raise InputError(f"--arms {arm}: no such arm; choose from {offered}")
    jobs = [job for track in tracks for job in _jobs_of(track, request, manifest)]
    for model in request.models:
        if model not in {job.model for job in jobs}:
            raise InputError(f"{model} plays only {PLAYERS[model].family} tracks")
    return jobs


def choose_card(name: str, request: RunRequest, manifest: Manifest) -> ModelCard:
    if name.startswith(PREFIX):
        if name not in PLAYERS:
            raise InputError(f"unknown model {name}; the built-in ones are {', '.join(PLAYERS)}")
        return PLAYERS[name].card
    recorded = manifest.models.get(name)
    card = find_card(name, request.settings.models, request.model_flags, recorded)
    if recorded and (change := first_change(recorded.sampling, card.sampling)):
        raise InputError(f"{name} cannot go on in this run: {change}; use a new --out, or a new name in finbench.toml")
    return card


def _jobs_of(track: Track, request: RunRequest, manifest: Manifest) -> list[Job]:
    definition = registry.find(track.name)
    earlier = {job.model: job for job in manifest.jobs if job.track == track.name}
    named = request.models or list(earlier) or list(manifest.models)
    models = [name for name in named if name not in PLAYERS or PLAYERS[name].plays(definition.family, track.name)]
    if not models:
        unable = f", since {named[0]} cannot" if named and track.name not in registry.BUILT_IN else ""
        raise InputError(f"{track.name} has no model to play it{unable}: give --model (see `finbench models`)")
    asked = {
        "arms": tuple(arm for arm in track.arms if arm in request.arms),
        "seeds": request.seeds,
        "limit": request.limit,
    }
    usual_arms = tuple(arm for arm in track.arms if arm not in track.optional_arms)
    jobs = []
    for model in dict.fromkeys([*models, *definition.baselines]):
        inherited = None if request.tracks else earlier.get(model) or next(iter(earlier.values()), None)
        base = inherited or Job(track=track.name, model=model, arms=usual_arms)
        job = base.model_copy(update={"model": model} | {name: value for name, value in asked.items() if value})
        if set(job.arms) <= set(track.optional_arms) and model in earlier:
            # Asking only for further controls adds them, so that a resume still finishes the arms they control.
            arms = {*job.arms, *earlier[model].arms}
            job = job.model_copy(update={"arms": tuple(arm for arm in track.arms if arm in arms)})
        jobs.append(job)
    return jobs
