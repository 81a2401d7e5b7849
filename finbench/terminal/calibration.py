"""The calibration's rates beside their targets."""

from collections.abc import Iterable, Sequence

from finbench.core.text import counted
from finbench.terminal.audit_calibration import print_audit_checks
from finbench.terminal.output import heading, paragraph, print_table, say, tell
from finbench.tracks.calibration.checks import Check
from finbench.tracks.calibration.policy_audit import AUDIT

_COLUMNS = {"textbook": "textbook", "week_bootstrap": "bootstrap", "ic_alone": "IC alone"}
_FIGURES = {"mean_delta_ic": "ΔIC", "mean_ic": "IC", "mean_long_bias": "long bias"}
_SIMULATED = (
    "A false alarm is a 95% interval for ΔIC that excludes zero when there is no skill. The textbook test takes events"
    " as independent; the bootstrap resamples whole weeks."
)
_PLACEBOS = "The forecasts know nothing, and the control is constant. IC alone is how often the IC looked positive."
_UNCLEAR = "unclear: off target by less than chance explains; more --worlds will settle it."


def gathered(checks: Iterable[Check]) -> list[Check]:
    """Says how far it has come."""
    done: list[Check] = []
    for check in checks:
        if not done or done[-1].subject != check.subject:
            tell(f"{check.subject}: {counted(check.worlds, 'world')} done")
        done.append(check)
    return done


def print_calibration(simulated: Sequence[Check], on_prices: Sequence[Check]) -> None:
    of_audit = [check for check in simulated if check.subject.startswith(AUDIT)]
    _print_checks("Error rates  [simulated data]", [check for check in simulated if check not in of_audit], _SIMULATED)
    if of_audit:
        say()
        print_audit_checks(of_audit)
    if on_prices:
        say()
        _print_checks("Placebos on your prices  [simulated forecasts]", on_prices, _PLACEBOS)
    if any(check.result == "unclear" for check in (*simulated, *on_prices)):
        paragraph(_UNCLEAR, "dim")


def _print_checks(title: str, checks: Sequence[Check], legend: str) -> None:
    worlds = max(check.worlds for check in checks)
    others = [name for name in _COLUMNS if any(name in check.beside for check in checks)]
    heading(f"{title}  {counted(worlds, 'world')} each")
    print_table(
        ["", "measure", "rate", "target", "result", *(_COLUMNS[name] for name in others)],
        (
            [
                check.subject,
                check.measure,
                f"{check.rate:.1%}",
                f"≥{check.at_least:.0%}" if check.at_most is None else f"≤{check.at_most:.0%}",
                check.result,
                *(f"{check.beside[name]:.1%}" if name in check.beside else "" for name in others),
            ]
            for check in checks
        ),
        words=2,
    )
    say()
    means = [
        f"{check.subject} {_FIGURES[name]} {value:+.2f}"
        for check in checks
        for name, value in check.beside.items()
        if name in _FIGURES
    ]
    if means:
        paragraph(f"Measured means: {'; '.join(means)}.")
    for subject, fewer in {check.subject: check.worlds for check in checks if check.worlds < worlds}.items():
        paragraph(f"{subject}: {counted(fewer, 'world')}")
    paragraph(legend, "dim")
