"""An episode's line from its worker to the client.

Workers cannot call the client, which may be behind a firewall. So the episode leaves its questions here, and the
client keeps coming for them.
"""

import itertools
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from finbench.harness.models.card import ModelCard
from finbench.harness.trial import Ending, Halt, Trial

VISIT_SECONDS = 10
"""How long the client waits at an empty mailbox before it comes again."""
ABANDONED_SECONDS = 30


class Abandoned(Exception):
    """The client has stopped coming, or has called the episode off."""


@dataclass(frozen=True)
class Question:
    number: int
    topic: str
    arguments: tuple[Any, ...]


class Mailbox:
    def __init__(self, trial: Trial, card: ModelCard) -> None:
        self.trial, self.card = trial, card
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._unread: list[Question] = []
        self._open: dict[int, Future[Any]] = {}
        self._arrival: Future[None] = Future()
        self._visited_at = time.monotonic()
        self._closed = False

    @property
    def is_abandoned(self) -> bool:
        return self._closed or time.monotonic() - self._visited_at > ABANDONED_SECONDS

    def ask(self, topic: str, *arguments: Any) -> Future[Any]:
        with self._lock:
            if self._closed:
                raise Abandoned
            question = Question(next(self._numbers), topic, arguments)
            self._unread.append(question)
            answer = self._open[question.number] = Future()
            _settle(self._arrival)
        return answer

    def arrival(self) -> Future[None]:
        """Done as soon as there is a question to collect."""
        with self._lock:
            self._visited_at = time.monotonic()
            self._arrival = Future()
            if self._unread or self._closed:
                _settle(self._arrival)
            return self._arrival

    def collect(self) -> list[Question]:
        with self._lock:
            if self._closed:
                raise Abandoned
            unread, self._unread = self._unread, []
        return unread

    def answer(self, number: int, value: Any) -> None:
        """An Ending stands for a Halt."""
        if answer := self._open.pop(number, None):
            _settle(answer, value, Halt(value.outcome, value.detail) if isinstance(value, Ending) else None)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for answer in (*self._open.values(), self._arrival):
                _settle(answer, error=None if answer is self._arrival else Abandoned())


def _settle(future: Future[Any], value: Any = None, error: Exception | None = None) -> None:
    with suppress(InvalidStateError):  # Whoever waited for it has stopped waiting.
        future.set_exception(error) if error else future.set_result(value)
