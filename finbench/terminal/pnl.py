"""Back-tests as tables: what was earned, what trading cost, and how well the forecasts ranked."""

from collections.abc import Callable, Sequence
from itertools import groupby

from finbench.core.text import counted
from finbench.core.undefined import Undefined
from finbench.runs.pnl import PnlBoard
from finbench.terminal.output import figure, heading, paragraph, print_table, say
from finbench.terminal.scores import with_margin
from finbench.tracks.text.pnl.backtests import FLAGS, PnlRow
from finbench.tracks.text.pnl.desk import ALWAYS_LONG
from finbench.tracks.text.pnl.figures import Terms

_LEGEND = (
    "Returns are a year's, on fixed capital; total is the whole sample's, net. ± is a 95% interval. Turnover is"
    " purchases plus sales a year. Own IC is on each event's window, and traded IC on the window that was held."
)


def print_pnl(boards: Sequence[PnlBoard], terms: Terms) -> None:
    for board in boards:
        first = board.rows[0]
        asset, simulated = f": {first.asset}" if first.asset else "", "  [simulated data]" * board.simulated
        heading(f"{first.track}  {board.title}{asset}{simulated}")
        paragraph(trading_rule(first, terms))
        say()
        if traded := [row for row in board.rows if not isinstance(row.sweep, Undefined)]:
            _print_returns(traded)
        _print_ranking([row for row in board.rows if row.arm != ALWAYS_LONG])
        _print_notes(board.rows)
        say()
    paragraph(_LEGEND, "dim")
    raised = {flag for board in boards for row in board.rows for flag in row.flags}
    for flag in (flag for flag in FLAGS if flag in raised):
        paragraph(f"{flag}: {FLAGS[flag]}.", "dim")


def trading_rule(row: PnlRow, terms: Terms) -> str:
    legs = {3: "terciles", 5: "quintiles"}[terms.quantiles]
    rules = {
        "weekly": f"Weekly long-short {legs}",
        "daily": f"Daily long-short {legs} of earlier forecasts, hedged",
        "sign": "Long or short by the forecast's sign",
    }
    borrow = f", {terms.borrow_bps:g} bps a year to borrow" * (terms.borrow_bps > 0)
    return f"{rules[row.book]}, held {counted(row.horizon, 'session')}, {terms.cost_bps:g} bps one way{borrow}."


def _table(headers: Sequence[str], rows: Sequence[PnlRow], cells: Callable[[PnlRow], list[str]]) -> None:
    lines = []
    for model, own in groupby(rows, lambda row: row.model):
        arms = [[f"  {row.arm}", *cells(row)] for row in own]
        # The text arm stands on the model's own line.
        lines += [[model, *arms.pop(0)[1:]] if arms[0][0] == "  text" else [model, *[""] * len(headers)], *arms]
    print_table(["model", *headers], lines)
    say()


def _print_returns(rows: Sequence[PnlRow]) -> None:
    _table(
        ["gross", "long", "short", "net", "Sharpe", "drawdown"],
        rows,
        lambda row: [
            *(figure(value, "+.1%") for value in (row.gross, row.long_leg, row.short_leg, row.net)),
            with_margin(row.sharpe, row.sharpe_ci),
            figure(row.max_drawdown, ".1%"),
        ],
    )
    _table(
        ["total", "cohorts", "idle", "exposure", "turnover", "break-even"],
        rows,
        lambda row: [
            figure(row.total_net, "+.1%"),
            f"{row.cohorts:,}",
            f"{row.idle_sessions / row.sessions:.0%}",
            figure(row.exposure, ".0%"),
            f"{row.turnover:.1f}×",
            "none" if isinstance(row.break_even_bps, Undefined) else f"{row.break_even_bps:.1f} bps",
        ],
    )
    sweeps = {(row.model, row.arm): row.sweep for row in rows if not isinstance(row.sweep, Undefined)}
    free, *costs = (f"{step.cost_bps:g} bps" for step in next(iter(sweeps.values())))
    _table([f"net at {free}", *costs], rows, lambda row: [f"{step.net:+.1%}" for step in sweeps[row.model, row.arm]])


def _print_ranking(rows: Sequence[PnlRow]) -> None:
    by_cohort = any(not isinstance(row.top_bps, Undefined) for row in rows)
    _table(
        ["own IC", "traded IC", *["by cohort", "top bps", "mean", "bottom"] * by_cohort],
        rows,
        lambda row: [
            figure(row.ic, "+.2f"),
            with_margin(row.ic_traded, row.ic_traded_ci),
            *[figure(row.cohort_ic, "+.2f")] * by_cohort,
            *[figure(value, "+.0f") for value in (row.top_bps, row.mean_bps, row.bottom_bps)] * by_cohort,
        ],
    )


def _print_notes(rows: Sequence[PnlRow]) -> None:
    """What holds for every row is said once."""
    notes = {(row.model, row.arm): _notes(row) for row in rows}
    common = [note for note in _notes(rows[0]) if all(note in own for own in notes.values())]
    if common:
        paragraph("; ".join(common))
    for model, keys in groupby(notes, lambda key: key[0]):
        arms = {arm: [note for note in notes[model, arm] if note not in common] for _, arm in keys}
        shared = [note for note in next(iter(arms.values())) if all(note in own for own in arms.values())]
        rest = [f"{arm}: {note}" for arm, own in arms.items() for note in own if note not in shared]
        if shared or rest:
            paragraph(f"{model}: {'; '.join(shared + rest)}")


def _notes(row: PnlRow) -> list[str]:
    notes = [f"{row.first_date} to {row.last_date}, {counted(row.sessions, 'session')}"] * (row.sessions > 0)
    notes += [f"events after {row.after}"] * (row.after is not None)
    notes += [f"{counted(row.n, 'event')} used"]
    notes += [f"{count:,} left out as {reason}" for reason, count in row.left_out.items()]
    if row.book == "weekly" and row.small_cohorts:
        hint = " (--book daily suits sparse texts)" * (0 < row.cohorts < row.small_cohorts)
        notes.append(f"{counted(row.small_cohorts, 'cohort')} too small{hint}")
    notes += [flag for flag in row.flags if flag != "simulated data"]
    if isinstance(row.sharpe_ci, Undefined):
        notes.append("no interval for Sharpe: " * (not isinstance(row.net, Undefined)) + row.sharpe_ci.reason)
    return notes
