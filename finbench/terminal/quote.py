"""The result of a dry run."""

from collections.abc import Sequence

from finbench.runs.estimates import Quote, RunQuote
from finbench.terminal.output import dollars, figure, paragraph, print_table, say
from finbench.tracks.text.outlook import Outlook
from finbench.tracks.text.scores import FLAGS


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
    if quote.samples:
        say()
        _print_samples(quote.samples)


def _print_samples(samples: Sequence[Outlook]) -> None:
    rows = (
        [
            sample.track,
            sample.model,
            *(figure(n, ",") for n in (sample.events, sample.post_cutoff_events, sample.headline_events)),
            figure(sample.detectable_delta_ic, ".2f"),
        ]
        for sample in samples
    )
    print_table(["track", "model", "events", "post-cutoff", "scored", "detectable ΔIC"], rows, words=2)
    say()
    paragraph(
        "Models are scored on the post-cutoff events that they share. A smaller ΔIC than the detectable one is"
        " missed more than one time in five.",
        "dim",
    )
    for sample in samples:
        if sample.may_be_memory:
            paragraph(f"{sample.track}, {sample.model}: may be memory: {FLAGS['may be memory']}.")


def _figures(quote: Quote) -> list[str]:
    counts = (f"{count:,}" for count in (quote.calls, quote.input_tokens, quote.output_tokens))
    return [*counts, dollars(quote.cost_usd), dollars(quote.cost_bound_usd)]
