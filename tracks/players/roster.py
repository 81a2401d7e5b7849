"""The built-in models by name."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Message, Request
from finbench.harness.models.pricing import FREE
from finbench.tracks.players import baselines, forecasters, solvers
from finbench.tracks.simulated.world import MEMORY_ENDS

PREFIX = "builtin/"


@dataclass(frozen=True)
class Player:
    name: str
    kind: Literal["baseline", "simulated"]
    family: str
    function: Callable[[Request], str | Message]
    about: str
    cutoff: dt.date | None = None

    @property
    def card(self) -> ModelCard:
        return ModelCard(name=PREFIX + self.name, kind=self.kind, price=FREE, cutoff=self.cutoff)


PLAYERS = {
    PREFIX + player.name: player
    for player in (
        Player("lexicon", "baseline", "text", baselines.lexicon, "counts good and bad words in any text"),
        Player("position-weight", "baseline", "text", baselines.position_weight, "ranks b5's adds by their weight"),
        Player("reader", "simulated", "text", forecasters.reader, "understands the simulated texts"),
        Player("memoriser", "simulated", "text", forecasters.memoriser, "recalls simulated prices", MEMORY_ENDS),
        Player("bull", "simulated", "text", forecasters.bull, "is always long"),
        Player("coin-flip", "simulated", "text", forecasters.coin_flip, "guesses"),
        Player("careful", "simulated", "execution", solvers.careful, "follows the task sheet"),
        Player("careless", "simulated", "execution", solvers.careless, "misreads one line of the sheet"),
    )
}
