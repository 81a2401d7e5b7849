"""The result of a dry run."""

from finbench.runs.estimates import Quote, RunQuote
from finbench.terminal.output import dollars, paragraph, print_table, say


def print_quote(quote: RunQuote) -> None:
    rows = [[job.track, job.model, *_figures(job)] for job in quote.jobs]
    if len(rows) > 1:
        rows.append(["all", "", *_figures(quote)])
    print_table(["track", "model", "calls", "tokens in", "tokens out", "about", "at most"], rows, words=2)
    say()
    paragraph(
        "Nothing was sent. Tokens are estimates, with short replies and no cache: a model that reasons writes far"
        " more. 'At most' has every reply at the output limit, and no retries. --max-cost sets a cap.",
        "dim",
    )


def _figures(quote: Quote) -> list[str]:
    counts = (f"{count:,}" for count in (quote.calls, quote.input_tokens, quote.output_tokens))
    return [*counts, dollars(quote.cost_usd), dollars(quote.cost_bound_usd)]
