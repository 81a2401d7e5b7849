"""The decay table."""

from finbench.core.undefined import Undefined
from finbench.terminal.output import NO_VALUE, figure, heading, paragraph, print_table, say
from finbench.tracks.execution.t6.decay import Decay, DecayRow

_NAMES = {"ols3": "OLS-3", "enet": "Elastic net", "trees": "Boosted trees", "network": "Network"}
_HEADERS = ("Model", "R² %\nbefore", "R² %\nafter", "Sharpe\nbefore", "Sharpe\nafter", "Change", "95% interval")


def print_decay(decay: Decay) -> None:
    heading(f"Out of sample, before and from {decay.after.first_month}{' (simulated data)' * decay.simulated}")
    print_table(_HEADERS, map(_cells, decay.models))
    say()
    for name, period in (("Before", decay.before), ("After", decay.after)):
        say(f"{name}: {period.first_month} to {period.last_month}, {period.months} months", "dim")
    paragraph(
        f"{decay.stocks_a_month:,} stocks a month. R² is against a forecast of zero. The Sharpe ratio is of the top"
        " decile less the bottom one, equal-weighted, before costs.",
        "dim",
    )
    for row in decay.models:
        for reason in {value.reason for value in (row.sharpe_before, row.sharpe_after) if isinstance(value, Undefined)}:
            paragraph(f"{_NAMES[row.model]}, {NO_VALUE}: {reason}.", "dim")


def _cells(row: DecayRow) -> list[str]:
    interval = row.sharpe_change_ci
    return [
        _NAMES[row.model],
        *(figure(value, ".3f") for value in (row.r2_before_pct, row.r2_after_pct)),
        *(figure(value, ".2f") for value in (row.sharpe_before, row.sharpe_after)),
        figure(row.sharpe_change, "+.2f"),
        NO_VALUE if isinstance(interval, Undefined) else "[{:+.2f}, {:+.2f}]".format(*interval),
    ]
