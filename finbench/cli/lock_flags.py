"""Flags that the commands of pre-registration share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Locks = Annotated[
    list[Path] | None, Argument(metavar="[LOCK]...", help="Lock files. [default: all in this repository]")
]
Models = Annotated[
    list[str] | None, Option("--model", metavar="M", help="provider/id, a name in finbench.toml, or builtin/...")
]
Recent = Annotated[str | None, Option("--since", metavar="DATE", help="The first day to fetch. [default: a week ago]")]
EnterAfterLock = Annotated[
    bool, Option("--enter-after-lock", help="Move a passed entry to the first close after the lock.")
]
Authority = Annotated[
    str | None,
    Option("--timestamp", metavar="URL", envvar="FINBENCH_TIMESTAMP", help="An RFC 3161 authority to sign the time."),
]
Trust = Annotated[
    list[Path] | None,
    Option("--trust", metavar="FILE", envvar="FINBENCH_TRUST", help="The root certificate of a timestamp authority."),
]
RequireTimestamp = Annotated[bool, Option("--require-timestamp", help="Fail a lock that has only a git date.")]
Push = Annotated[bool, Option("--push", help="Push the branch afterwards.")]
Book = Annotated[str, Option("--book", metavar="weekly|daily", help="How `settle` is to trade the forecasts.")]
Concurrency = Annotated[
    int, Option("--concurrency", min=1, max=1000, metavar="N", help="Trials at once, for each model.")
]
MaxCost = Annotated[float | None, Option("--max-cost", min=0, metavar="USD", help="A cap on what this lock spends.")]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="URL", help="An OpenAI-compatible endpoint.")]
TokenPrice = Annotated[str | None, Option("--token-price", metavar="IN,CACHED,OUT", help="Dollars per million tokens.")]
MaxOutputTokens = Annotated[
    int | None, Option("--max-output-tokens", metavar="N", help="Reasoning included. [default: 16000]")
]
