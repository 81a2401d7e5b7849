"""Everything that `finbench calibrate` runs on simulated worlds."""

from collections.abc import Callable, Iterable

from finbench.tracks.calibration.checks import Check
from finbench.tracks.calibration.error_rates import error_rates
from finbench.tracks.calibration.policy_audit import policy_audit
from finbench.tracks.calibration.probe import planted_cutoffs
from finbench.tracks.calibration.vices import bull, memoriser

SIMULATIONS: tuple[Callable[[int, int], Iterable[Check]], ...] = (
    error_rates,
    memoriser,
    bull,
    planted_cutoffs,
    policy_audit,
)
"""Each takes the number of worlds and a seed."""
