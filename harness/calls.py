"""Getting one reply from a model: every attempt is budgeted, recorded before it is sent, and retried within bounds."""

import asyncio
import json
import random
from dataclasses import asdict, replace

import tenacity

from finbench.harness.budget import Budget
from finbench.harness.ledger import Kind, Ledger
from finbench.harness.models.chat import Fault, Model, Remedy, Reply, Request
from finbench.harness.models.pricing import Usage
from finbench.harness.trial import Halt, Json, Outcome, Trial

LONGEST_BACKOFF_SECONDS = 30
LONGEST_RETRY_AFTER_SECONDS = 300
FAILED_CALLS_TO_STOP = 20
"""After so many calls in a row have failed for good, the rest of a model's trials are not attempted."""
_FRAMING_TOKENS = 500
"""A generous allowance for the chat template that a server wraps around the messages."""


class Caller:
    """One model's calls within a run."""

    def __init__(self, model: Model, ledger: Ledger, budget: Budget) -> None:
        self.model = model
        self.stopped: str | None = None
        self.in_flight: set[asyncio.Task[Reply | Fault]] = set()
        self._ledger = ledger
        self._budget = budget
        self._failed_in_a_row = 0

    async def call(self, trial: Trial, request: Request, key: str) -> Reply:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(self.model.card.attempts),
            wait=self._pause,
            reraise=True,
        )
        try:
            reply: Reply = await retrying(self._attempt, trial, request, key)
        except Fault as fault:
            raise Halt(Outcome.PROVIDER_ERROR, self._give_up(fault)) from None
        self._failed_in_a_row = 0
        return reply

    async def _attempt(self, trial: Trial, request: Request, key: str) -> Reply:
        bound_usd = self._bound_usd(request)
        self._halt_if_stopped()
        ticket = await self._budget.reserve(self.model.card.name, bound_usd)
        sending = asyncio.create_task(self._send(trial, request, key, bound_usd, ticket))
        self.in_flight.add(sending)
        sending.add_done_callback(self.in_flight.discard)
        # An interrupt ends the trial but not the call: it is being paid for, so its reply must reach the ledger.
        result = await asyncio.shield(sending)
        if isinstance(result, Reply):
            return result
        if result.remedy is Remedy.ADAPT:
            return await self._attempt(trial, request, key)
        raise result

    async def _send(
        self, trial: Trial, request: Request, key: str, bound: float | None, ticket: object
    ) -> Reply | Fault:
        if self.stopped:  # It stopped while this call waited for the budget.
            self._budget.settle(ticket, 0.0, replied=False)
            return Fault(self.stopped, Remedy.STOP_MODEL)
        sent = {"messages": self._ledger.keep_messages(request.messages), "parameters": self.model.parameters(request)}
        attempt = self._ledger.append(trial, Kind.ATTEMPT, key, sent, usd=bound)
        result: Reply | Fault
        try:
            result = await self.model.reply(request)
            kind, body = Kind.REPLY, reply_to_json(result)
        except Fault as fault:
            result, kind, body = fault, Kind.FAULT, {"detail": str(fault), "remedy": fault.remedy}
            if fault.remedy is Remedy.STOP_MODEL:
                self.stopped = str(fault)
        cost_usd = self._cost_usd(result)
        self._ledger.append(trial, kind, key, body, settles=attempt, usd=cost_usd, usage=result.usage)
        self._budget.settle(ticket, cost_usd, replied=kind is Kind.REPLY)
        return result

    def _halt_if_stopped(self) -> None:
        if self.stopped:
            raise Halt(Outcome.PROVIDER_ERROR, self.stopped)

    def _give_up(self, fault: Fault) -> str:
        self._failed_in_a_row += 1
        detail = str(fault)
        if (fault.retry_after or 0) > LONGEST_RETRY_AFTER_SECONDS:
            detail = self.stopped = f"the provider asks for a wait of {fault.retry_after:,.0f} s: {fault}"
        elif fault.unreachable or self._failed_in_a_row >= FAILED_CALLS_TO_STOP:
            self.stopped = self.stopped or detail
        return detail

    def _pause(self, state: tenacity.RetryCallState) -> float:
        fault = state.outcome.exception() if state.outcome else None
        backoff = min(self.model.card.backoff_seconds * 2 ** (state.attempt_number - 1), LONGEST_BACKOFF_SECONDS)
        # Jitter keeps calls that failed together from returning together.
        jittered = backoff * random.uniform(0.5, 1.0)
        return max(jittered, fault.retry_after or 0.0) if isinstance(fault, Fault) else jittered

    def _bound_usd(self, request: Request) -> float | None:
        card = self.model.card
        if card.price is None:
            return None
        # A token holds at least one byte, and escaped JSON is never shorter than its UTF-8.
        input_tokens = len(json.dumps([request.messages, request.tools, request.schema])) + _FRAMING_TOKENS
        return card.price.bound_usd(input_tokens, card.output_cap)

    def _cost_usd(self, result: Reply | Fault) -> float | None:
        price = self.model.card.price
        if result.billed_usd is not None:
            return result.billed_usd
        if price is not None and price.input == price.output == 0:
            return 0.0
        return price.cost_usd(result.usage) if price and result.usage else None


def _worth_retrying(error: BaseException) -> bool:
    return (
        isinstance(error, Fault)
        and error.remedy is Remedy.RETRY
        and (error.retry_after or 0) <= LONGEST_RETRY_AFTER_SECONDS
    )


def reply_to_json(reply: Reply) -> Json:
    return {
        "message": reply.message,
        "finish_reason": reply.finish_reason,
        "usage": asdict(reply.usage) if reply.usage else None,
        "billed_usd": reply.billed_usd,
        "served_by": reply.served_by,
        "detail": reply.detail,
    }


def reply_from_json(body: Json) -> Reply:
    return replace(Reply(**body), usage=Usage(**body["usage"]) if body["usage"] else None)
