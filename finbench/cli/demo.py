"""finbench demo"""

from pathlib import Path
from typing import Annotated

import typer

from finbench.cli.flags import AsJson

_FORECASTERS = ("reader", "memoriser", "lexicon", "bull", "coin-flip")
_MEANING = (
    "What this means. The market and the texts are simulated, and the players are built in.",
    "- The reader has skill: its IC goes when the text is withheld, so ΔIC is large. Counting words gets part of it.",
    "- The memoriser has the best IC on b1, whose events precede its cutoff, but does as well with no text. Its ΔIC is"
    " near zero, and on b4, after its cutoff, so is its IC.",
    "- The bull's hit rate is only the base rate. The coin flip's IC is luck, which is why skill takes three tests.",
)
_MEANING_OF_T1 = "- On t1 the careless solver's numbers look plausible. The bands catch them, and name its mistake."
_NEXT = """
Try a real model, with its key in OPENAI_API_KEY (add --dry-run to see the cost first):
  finbench run b4 --set data=simulated --limit 100 --model openai/gpt-5-mini --out runs/first
For your own texts, replace --set data=simulated with --events FILE --prices FILE."""


def demo(
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="[default: a new folder under runs/]")] = None,
    as_json: AsJson = False,
) -> None:
    """Run the benchmark offline, on a simulated market. Needs no key."""
    import asyncio
    import itertools

    from finbench.cli.run import exit_if_unfinished, play_with_progress
    from finbench.cli.score import print_run_scores
    from finbench.harness.sandbox import SandboxError, choose_backend
    from finbench.runs.request import RunRequest
    from finbench.terminal.output import paragraph, say, tell

    names = (Path("runs", "demo" if number == 1 else f"demo-{number}") for number in itertools.count(1))
    out = out or next(path for path in names if not path.exists())
    players = [f"builtin/{name}" for name in _FORECASTERS]
    requests = [RunRequest(["b1", "b4"], players, options={"data": "simulated"})]
    try:
        asyncio.run(choose_backend())
        requests.append(RunRequest(["t1"], ["builtin/careful", "builtin/careless"], seeds=3))
        about_t1 = _MEANING_OF_T1
    except SandboxError as error:
        about_t1 = f"- The execution track t1 was left out: {error}"
        if as_json:
            tell(about_t1[2:])
    for request in requests:
        exit_if_unfinished(play_with_progress(request, out), out)
    print_run_scores([out], as_json)
    if not as_json:
        for line in ("", *_MEANING, about_t1):
            paragraph(line)
        say(f"\nThe run is in {out}; `finbench show {out}` lists its trials.{_NEXT}")
