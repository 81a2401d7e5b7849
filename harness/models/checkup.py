"""Whether a model can be used at all: its key, its schema and its tools, in three small calls."""

import json
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from finbench.core.errors import InputError
from finbench.core.undefined import Undefined
from finbench.harness.budget import Budget
from finbench.harness.calls import Caller
from finbench.harness.ledger import Kind, Ledger
from finbench.harness.models.card import ModelCard
from finbench.harness.models.catalogue import catalogue
from finbench.harness.models.chat import Reply, Request, as_object
from finbench.harness.models.gateway import Gateway
from finbench.harness.models.pricing import FREE, Price
from finbench.harness.trial import Halt, Json, Trial

CENT = 0.01
ASSUMED_PRICE = Price(input=5, output=25)
"""For a hosted model whose price is unknown. It only sets the limit on output."""
_PROBES = json.loads((Path(__file__).parents[1] / "prompts" / "checkup.json").read_text(encoding="utf-8"))
_MOST_OUTPUT_TOKENS, _FEWEST_OUTPUT_TOKENS = 2000, 32
_FRAMING_TOKENS, _TOOL_FRAMING_TOKENS, _CLAUDE_TOOL_FRAMING_TOKENS = 100, 250, 550
"""What a server wraps around the messages. Claude is given a page of instructions about tools."""
_LONGEST_WAIT_SECONDS = 120


class Status(StrEnum):
    WORKS = "works"
    LIMITED = "limited"
    """Runs can go ahead, with the loss that the detail names."""
    FAILS = "fails"
    UNCHECKED = "not checked"


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    detail: str


@dataclass(frozen=True)
class Checkup:
    model: str
    base_url: str | None
    provider: str | None
    works: bool
    checks: list[Check]
    sent: list[Json]
    """Each attempt's path and parameters."""
    cost_usd: float | Undefined


class _Inconclusive(Exception):
    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status = status


async def check_model(card: ModelCard, allowance_usd: float = CENT) -> Checkup:
    ledger = Ledger.open(Path(":memory:"), write=True)
    try:
        return await _Examiner(card, allowance_usd, ledger).examine()
    finally:
        ledger.close()


class _Examiner:
    def __init__(self, card: ModelCard, allowance_usd: float, ledger: Ledger) -> None:
        listed = catalogue().get(card.id or "")  # An OpenRouter id is its maker's catalogue name.
        self._price = card.price or (listed and listed.price) or (FREE if card.on_loopback else ASSUMED_PRICE)
        self._card = card
        self._allowance_usd = self._left_usd = allowance_usd
        self._ledger = ledger
        self._budget = Budget()
        self._trial = Trial("doctor", "", "", card.name, 0, "")
        ledger.register([self._trial])

    async def examine(self) -> Checkup:
        checks = await self._key_and_schema()
        if checks[0].status is Status.WORKS:
            try:
                checks.append(await self._tools())
            except _Inconclusive as why:
                checks.append(Check("tools", why.status, str(why)))
        else:
            checks += [Check(name, Status.UNCHECKED, "it needs a reply first") for name in ("schema", "tools")]
        attempts = [entry.body for entry in self._ledger.entries(self._trial.id) if entry.kind is Kind.ATTEMPT]
        unknown = Undefined("the price or the token count is unknown")
        return Checkup(
            self._card.name,
            self._card.base_url,
            self._card.follows,
            all(check.status in (Status.WORKS, Status.LIMITED) for check in checks),
            checks,
            [{"path": attempt["path"], "parameters": attempt["parameters"]} for attempt in attempts],
            unknown if self._budget.has_unknown_cost else self._budget.known_usd,
        )

    async def _key_and_schema(self) -> list[Check]:
        request = Request([{"role": "user", "content": _PROBES["question"]}], schema=_PROBES["schema"])
        try:
            reply = await self._ask(request, share=1 / 3)
        except _Inconclusive as why:
            return [Check("key", why.status, str(why))]
        key = Check("key", Status.WORKS, f"{reply.served_by or self._card.id} answered")
        if reply.failure:
            why_not = self._unusable(reply)
            return [key, Check("schema", why_not.status, str(why_not))]
        # The question does not name the field, so only the schema can have put it there.
        if set(as_object(reply.text) or ()) == set(_PROBES["schema"]["properties"]):
            return [key, Check("schema", Status.WORKS, "the reply followed it")]
        return [key, Check("schema", Status.LIMITED, "not enforced; text tracks also ask for JSON in the prompt")]

    async def _tools(self) -> Check:
        messages: list[Json] = [{"role": "system", "content": _PROBES["system"]}]
        messages.append({"role": "user", "content": _PROBES["task"]})
        request = Request(tuple(messages), [_PROBES["tool"]])
        reply = await self._ask(request, share=1 / 2)
        if reply.failure:
            raise self._unusable(reply)
        if not reply.tool_calls or any(call.fields is None for call in reply.tool_calls):
            return Check("tools", Status.FAILS, "it made no usable call, so it can play only text tracks")
        # Most providers' quarrels with a tool loop show only when their own message comes back to them.
        results = [{"role": "tool", "tool_call_id": call.id, "content": _PROBES["result"]} for call in reply.tool_calls]
        so_far = reply.usage.input_tokens + reply.usage.output_tokens + _FRAMING_TOKENS if reply.usage else None
        await self._ask(replace(request, messages=(*messages, reply.message, *results)), 1, so_far)
        return Check("tools", Status.WORKS, "it made a call and took the result")

    async def _ask(self, request: Request, share: float, input_tokens: int | None = None) -> Reply:
        """The output limit is what `share` of the money left will pay for, so the three calls cannot cost more."""
        input_tokens = input_tokens or self._generous_tokens(request)
        cap = min(_MOST_OUTPUT_TOKENS, self._card.output_cap)
        spare_usd = self._left_usd - input_tokens * self._price.input / 1e6
        if self._price.output:
            affordable = int(1e6 * spare_usd / self._price.output)
            cap = min(cap, affordable, max(int(share * affordable), _FEWEST_OUTPUT_TOKENS))
        if spare_usd < 0 or cap < min(_FEWEST_OUTPUT_TOKENS, self._card.output_cap):
            raise _Inconclusive(Status.UNCHECKED, f"it could take the cost past {self._limit}")
        # One attempt, since a failed one may be billed too. Refusals that teach the gateway are free.
        wait = min(self._card.timeout_seconds, _LONGEST_WAIT_SECONDS)
        card = self._card.model_copy(update={"max_output_tokens": cap, "attempts": 1, "timeout_seconds": wait})
        try:
            caller = Caller(Gateway(card), self._ledger, self._budget)
        except InputError as no_key:
            raise _Inconclusive(Status.FAILS, str(no_key)) from None
        try:
            reply = await caller.call(self._trial, request, "")
        except Halt as halt:
            raise _Inconclusive(Status.FAILS, str(halt)) from None
        finally:
            await caller.model.close()
        listed_usd = self._price.cost_usd(reply.usage) if reply.usage else None
        self._left_usd -= reply.billed_usd or listed_usd or self._price.bound_usd(input_tokens, cap)
        return reply

    def _generous_tokens(self, request: Request) -> int:
        with_tools = _CLAUDE_TOOL_FRAMING_TOKENS if "claude" in (self._card.id or "") else _TOOL_FRAMING_TOKENS
        characters = len(json.dumps([request.messages, request.tools, request.schema]))
        return characters // 3 + (with_tools if request.tools else _FRAMING_TOKENS)

    def _unusable(self, reply: Reply) -> _Inconclusive:
        assert reply.failure
        if reply.finish_reason == "length":
            limit = f" that fits in {self._limit}" if self._price.output else ""
            return _Inconclusive(Status.UNCHECKED, f"the reply reached the output limit{limit}")
        return _Inconclusive(Status.FAILS, f"{reply.failure.outcome}: {reply.failure.detail}")

    @property
    def _limit(self) -> str:
        return f"${self._allowance_usd:g}; --max-cost allows more"
