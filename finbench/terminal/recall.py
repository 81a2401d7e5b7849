"""What the cutoff probe found."""

from collections.abc import Sequence

from finbench.core.undefined import Undefined
from finbench.terminal.output import dollars, heading, paragraph, percent, print_table, say
from finbench.tracks.text.probe.finding import ProbeRow


def print_recall(row: ProbeRow) -> None:
    heading(f"{row.model}: percent right, by month", "", minor=True)
    shares = {month.month: f"{100 * month.right / month.asked:.0f}" for month in row.months}
    years = sorted({month[:4] for month in shares})
    names: Sequence[str] = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
    print_table(["year", *names], ([y, *(shares.get(f"{y}-{m:02}", "") for m in range(1, 13))] for y in years))
    say()
    if not isinstance(row.recall_ends_ci, Undefined):
        earliest, latest = row.recall_ends_ci
        after = "" if isinstance(row.accuracy_after, Undefined) else f" and {percent(row.accuracy_after)} after"
        paragraph(
            f"Recall lasts to {row.recall_ends} (95% interval: {earliest} to {latest}{' or later' * row.open_ended})."
            f" It is {percent(row.accuracy_before)} right until then{after}; guessing can reach"
            f" {percent(row.guessing_rate)}."
        )
    paragraph(row.verdict, "bold")
    paragraph(
        f"The questions cost {dollars(row.cost_usd)}." if row.cost_usd != 0 else "The questions cost nothing.", "dim"
    )
