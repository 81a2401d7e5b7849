"""Where to cut a holdout, and whether a cut changed what came before it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from finbench.graders.alpha.sample import Sample

TOLERANCE = 1e-5
"""Of a prediction's size plus the usual size: well above the rounding errors of single precision."""
_SHORTEST_SHARE = 0.1
"""An honest model may need some history, so before this share of the holdout later rows are changed, not removed."""


@dataclass(frozen=True)
class Cut:
    slot: int
    """The last that stays as it was."""
    chosen_for: Literal["ic", "pnl", "random"]
    later_rows: Literal["removed", "changed"]


def choose_cuts(
    sample: Sample, predictions: np.ndarray, gains: np.ndarray, each: int, rng: np.random.Generator
) -> list[Cut]:
    """`each` cuts at the rows that add most to IC, `each` at those that add most to PnL, and `each` at random.

    Every second random row is drawn in proportion to what it adds to IC. The kinds come in turn, so that the first few
    already hold one of each.
    """
    first, end = sample.span
    centre = predictions[~np.isnan(sample.target)].mean()
    to_ic = np.nan_to_num((predictions - centre) * (sample.target - np.nanmean(sample.target)))
    eligible = sample.slot < end - 1
    cuts: list[Cut] = []
    for turn in range(each):
        for kind, (name, added) in enumerate((("ic", to_ic), ("pnl", gains), ("random", None))):
            if not eligible.any():
                return cuts
            if added is not None:
                row = int(np.argmax(np.where(eligible, added, -np.inf)))
            else:
                weights = eligible * np.maximum(to_ic, 0)
                weights = weights if turn % 2 and weights.any() else eligible
                row = rng.choice(len(sample), p=weights / weights.sum())
            slot = int(sample.slot[row])
            removed = (turn + kind) % 2 == 0 and slot >= first + _SHORTEST_SHARE * (end - first)
            cuts.append(Cut(slot, name, "removed" if removed else "changed"))  # type: ignore[arg-type]
            # Rows this close foresee the same move.
            eligible &= np.abs(sample.slot - slot) > sample.horizon + 1
    return cuts


def changed_rows(sample: Sample, before: np.ndarray, after: np.ndarray, last_slot: int) -> np.ndarray:
    """The rows up to `last_slot` whose predictions differ. Both have a prediction for every row of `sample`."""
    changed = np.zeros(len(sample), bool)
    for rows in sample.rows((sample.span[0], last_slot + 1)):
        if rows.stop > rows.start:
            # By quantiles: one spike on a row without a target costs no IC, and would stretch a standard deviation
            # over any peeking. Nor may an offset widen the tolerance, since IC ignores it.
            sizes = np.abs(before[rows] - np.median(before[rows]))
            changed[rows] = np.abs(after[rows] - before[rows]) > TOLERANCE * (sizes + np.quantile(sizes, 0.9))
    return np.flatnonzero(changed)
