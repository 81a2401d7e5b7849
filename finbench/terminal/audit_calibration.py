"""The policy-value audit's error rates, beside those of a paired test against zero."""

from collections.abc import Sequence

from finbench.core.text import counted
from finbench.terminal.output import heading, paragraph, print_table, say
from finbench.tracks.calibration.checks import Check
from finbench.tracks.calibration.policy_audit import AUDIT

_LEGEND = (
    "Paired is how often a two-sided test of the deployment value against zero rejects. Lines without a target break"
    " an assumption on purpose: the window starts before the decision, or picks follow a covariate that shifts returns"
    " (credited is one-sided, at 5%)."
)


def print_audit_checks(checks: Sequence[Check]) -> None:
    heading(f"Policy-value audit  [simulated data]  {counted(min(check.worlds for check in checks), 'world')} each")
    print_table(["", "measure", "rate", "target", "result", "paired"], map(_line, checks), words=2)
    say()
    if grid := [check.beside for check in checks if "lowest_cell" in check.beside]:
        low, high = min(cells["lowest_cell"] for cells in grid), max(cells["highest_cell"] for cells in grid)
        paragraph(
            f"Each drift pools 16 cells of sample size and intervention rate. Single cells run from {low:.1%} to"
            f" {high:.1%}, a range that narrows with more --worlds; the paired test reaches"
            f" {max(cells['paired_highest_cell'] for cells in grid):.1%}."
        )
    for check in checks:
        if "reassignment" in check.beside:
            paragraph(f"b2's shape is tested by clusters; plain reassignment gives {check.beside['reassignment']:.1%}.")
    paragraph(_LEGEND, "dim")


def _line(check: Check) -> list[str]:
    low, high = check.at_least, check.at_most
    target = "" if low is None else f"≥{low:.0%}" if high is None else f"{100 * low:.0f}–{high:.0%}"
    figures = [f"{check.rate:.1%}", target, target and check.result, f"{check.beside['paired']:.1%}"]
    return [check.subject.removeprefix(AUDIT), check.measure, *figures]
