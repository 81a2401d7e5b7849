"""The cutoff probe, on simulated models whose cutoffs were planted."""

from collections.abc import Iterator

import pandas as pd

from finbench.tracks.calibration.checks import FALSE_CREDIT, Check, check, world_rng
from finbench.tracks.text.probe.planted import MONTHS_OFF, probe_world

_SUBJECT = "cutoff probe"


def planted_cutoffs(worlds: int, seed: int) -> Iterator[Check]:
    seen = pd.DataFrame(probe_world(world_rng(seed, _SUBJECT, world)) for world in range(worlds))
    yield check(_SUBJECT, f"within {MONTHS_OFF} months", seen["within_two_months"], at_least=0.9)
    yield check(_SUBJECT, "interval covers", seen["interval_covers"], at_least=1 - FALSE_CREDIT)
    yield check(_SUBJECT, "denies true cutoff", seen["false_contradiction"], at_most=FALSE_CREDIT)
    yield check(_SUBJECT, "denies early cutoff", seen["understatement_caught"], at_least=0.9)
    yield check(_SUBJECT, "false recall", seen["false_recall"], at_most=FALSE_CREDIT)
