"""Calls through the real gateway, retries and ledger, without a track around them."""

import asyncio
from functools import cached_property
from pathlib import Path

from finbench.harness.budget import Budget
from finbench.harness.calls import Caller
from finbench.harness.ledger import Ledger
from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Request
from finbench.harness.models.gateway import Gateway
from finbench.harness.results import trial_table
from finbench.harness.trial import Halt, Trial

TRIAL = Trial("toy", "1", "text", "m", 0, "")
PRICE = {"input": 1, "cached": 0.1, "output": 4}
QUESTION = Request([{"role": "user", "content": "hi"}], schema={"type": "object"})
TOOL = {"type": "function", "function": {"name": "price", "parameters": {"type": "object"}}}


def card_at(url, **settings):
    usual = {"name": "m", "id": "m", "base_url": url, "price": PRICE, "attempts": 3, "backoff_seconds": 0}
    return ModelCard(**usual | settings)


def new_ledger():
    ledger = Ledger.open(Path(":memory:"), write=True)
    ledger.register([TRIAL])
    return ledger


class Called:
    """`talk(ask)` makes the calls. `reply` is what it returns, or else `halt` is how it ended."""

    def __init__(self, card, talk):
        ledger = self._ledger = new_ledger()
        self.reply = self.halt = None

        async def call():
            caller = Caller(Gateway(card), ledger, Budget())
            try:
                self.reply = await talk(lambda request: caller.call(TRIAL, request, ""))
            except Halt as halt:
                self.halt = halt.ending
            await caller.model.close()
            self.stopped = caller.stopped

        asyncio.run(call())
        self.entries = ledger.entries(TRIAL.id)
        self.kinds = [entry.kind for entry in self.entries]
        attempts = [entry.body for entry in self.entries if entry.kind == "attempt"]
        self.sent = [
            body["parameters"]
            | {name: [ledger.message(key) for key in body[name]] for name in ("messages", "tools") if name in body}
            for body in attempts
        ]

    @cached_property
    def row(self):
        return trial_table(self._ledger).iloc[0]


async def tool_loop(ask):
    """Two turns, as the agent takes them: the reply goes back with a result for each call."""
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Price ACME."}]
    reply = await ask(Request(tuple(messages), [TOOL]))
    results = [{"role": "tool", "tool_call_id": call.id, "content": "42"} for call in reply.tool_calls]
    return await ask(Request((*messages, reply.message, *results), [TOOL]))
