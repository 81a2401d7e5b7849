"""Whatever an endpoint sends is a reply or a fault. Any other exception would end the whole run."""

import asyncio
import copy
import json
import random
from contextlib import suppress
from types import SimpleNamespace

from finbench.harness.calls import reply_to_json
from finbench.harness.models.chat import Fault, Request
from finbench.harness.models.connection import Received
from finbench.harness.models.gateway import Gateway
from tests.support import vendors
from tests.support.calling import TOOL, card_at
from tests.support.endpoint import USAGE, completion, error

ODD = [None, True, 0, -1, 1e308, float("nan"), "", "\ud800", [], [None], [[]], {}, {"type": []}]
CALL = {"type": "function_call", "call_id": "call_1", **vendors.CALL["function"]}
CHUNK = {
    "choices": [{"delta": {"content": "a", "tool_calls": [vendors.CALL]}, "finish_reason": "stop"}],
    "usage": USAGE,
}
SAMPLES = [
    (200, "chat", "{}", completion("a", tool_calls=[vendors.CALL]).body),
    (200, "chat", "data: {}\n\n", CHUNK),
    (200, "responses", "{}", vendors.response(vendors.REASONING, vendors.said("a"), CALL).body),
    (400, "chat", "{}", error(400, code=429, metadata={"raw": "a"}).body),
]


def damaged(value, rng):
    if not (isinstance(value, dict | list | tuple) and value) or rng.random() < 0.15:
        return rng.choice(ODD)
    value = list(value) if isinstance(value, tuple) else copy.copy(value)
    place = rng.choice(list(value)) if isinstance(value, dict) else rng.randrange(len(value))
    value[place] = damaged(value[place], rng)
    return value


def test_a_damaged_body_is_a_reply_that_can_be_recorded_and_sent_back_or_a_fault():
    rng, received = random.Random(0), []

    async def post(*_):
        return received[-1]

    async def run():
        replies = 0
        for status, api, frame, body in SAMPLES:
            gateway = Gateway(card_at("http://127.0.0.1:1/v1", api=api), SimpleNamespace(post=post))
            for _ in range(500):
                received.append(Received(status, {}, frame.format(json.dumps(damaged(body, rng)))))
                with suppress(Fault):
                    reply = await gateway.reply(Request([{"role": "user", "content": "hi"}], [TOOL]))
                    json.dumps(reply_to_json(reply), allow_nan=False)
                    results = [{"role": "tool", "tool_call_id": call.id, "content": ""} for call in reply.tool_calls]
                    await gateway.reply(Request([reply.message, *results], [TOOL]))
                    replies += 1
        return replies

    assert 500 < asyncio.run(run()) < 1500
