"""How many calls a provider is sent at once. The number falls when it says to slow down, and creeps back up."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Iterable
from urllib.parse import urlsplit

from finbench.harness.models.card import ModelCard

_SHORTEST_ROUND = 8
_TOLERATED_SHARE = 0.25
"""Of a round's calls. Providers shed a few calls at any load, and slowing down for those would gain nothing."""


class Gate:
    """Additive increase and multiplicative decrease, as in TCP, judged over rounds of about one call a slot."""

    def __init__(self) -> None:
        self.limit = math.inf
        self._inside = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._shut_until = 0.0
        self._cuts = 0
        self._round_answers = self._round_refusals = 0
        self._busiest = 0

    async def enter(self) -> int:
        """Wait for a slot, first come first served. Returns the stamp to leave with."""
        if self._inside < self.limit and not self._waiting:
            self._inside += 1
        else:
            await self._queue()
        try:
            while (seconds := self._shut_until - time.monotonic()) > 0:
                await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            self.leave()
            raise
        self._busiest = max(self._busiest, self._inside)
        return self._cuts

    def leave(self) -> None:
        self._inside -= 1
        while self._waiting and self._inside < self.limit:
            turn = self._waiting.popleft()
            if not turn.done():
                self._inside += 1
                turn.set_result(None)

    def note_answer(self) -> None:
        self._round_answers += 1
        if self._round_answers + self._round_refusals >= max(self._busiest, _SHORTEST_ROUND):
            if self._busiest >= self.limit:  # Room that goes unused shows nothing about more room.
                self.limit += max(1, self.limit // 8)
            self._start_round()

    def note_refusal(self, stamp: int, retry_after: float | None) -> None:
        if stamp != self._cuts:
            return  # It was sent before the last cut, which has dealt with it.
        self._round_refusals += 1
        if self._round_refusals > _TOLERATED_SHARE * max(self._busiest, _SHORTEST_ROUND):
            self.limit = max(1, min(self.limit, self._busiest) // 2)
            self._cuts += 1
            if retry_after and not self._round_answers:
                self._shut_until = time.monotonic() + retry_after
            self._start_round()

    async def _queue(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The slot had just been handed over.
                self.leave()
            raise

    def _start_round(self) -> None:
        self._round_answers = self._round_refusals = 0
        self._busiest = int(min(self._inside, self.limit))


def gates_for(cards: Iterable[ModelCard]) -> dict[str, Gate]:
    """A gate for each model's name. Models that reach one host with one key share their provider's gate."""
    shared: dict[tuple[str, str], Gate] = {}
    return {
        card.name: shared.setdefault((urlsplit(card.base_url or "").netloc or card.name, card.key_variable), Gate())
        for card in cards
    }
