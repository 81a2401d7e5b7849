"""The cap on a run's spending."""

import asyncio

from finbench.harness.trial import Halt, Outcome


class Budget:
    """Admits a call only while all that is spent or in flight is under the cap: the overshoot is one call at most."""

    def __init__(
        self,
        cap_usd: float | None = None,
        known_usd: float = 0.0,
        bound_usd: float = 0.0,
        has_unknown_cost: bool = False,
    ) -> None:
        self.cap_usd = cap_usd
        self.known_usd = known_usd
        self.bound_usd = bound_usd
        """Known spending, plus the most that attempts with no usage can have cost."""
        self.has_unknown_cost = has_unknown_cost
        self._in_flight: dict[object, tuple[str, float]] = {}
        self._dearest_usd: dict[str, float] = {}
        self._settled = asyncio.Event()

    async def reserve(self, model: str, bound_usd: float | None) -> object:
        """Wait until the call fits under the cap, and return the ticket to settle it with."""
        while self.cap_usd is not None and bound_usd != 0:
            if self.bound_usd >= self.cap_usd:
                raise Halt(Outcome.BUDGET, self._why_stopped(self.cap_usd))
            if self._has_room(self.cap_usd):
                break
            self._settled.clear()
            await self._settled.wait()
        ticket = object()
        if bound_usd:
            self._in_flight[ticket] = (model, bound_usd)
        return ticket

    def settle(self, ticket: object, cost_usd: float | None, *, replied: bool) -> None:
        model, bound_usd = self._in_flight.pop(ticket, ("", 0.0))
        self.known_usd += cost_usd or 0.0
        self.bound_usd += bound_usd if cost_usd is None else cost_usd
        if replied:
            self.has_unknown_cost |= cost_usd is None
            self._dearest_usd[model] = max(self._dearest_usd.get(model, 0.0), cost_usd or 0.0)
        self._settled.set()

    def _has_room(self, cap_usd: float) -> bool:
        # A bound trusts the list price and the output cap, and a provider may honour neither. So nothing joins a
        # model's first call, and after that each call reserves at least as much as the dearest so far.
        if any(model not in self._dearest_usd for model, _ in self._in_flight.values()):
            return False
        reserved = sum(max(bound, self._dearest_usd[model]) for model, bound in self._in_flight.values())
        return self.bound_usd + reserved < cap_usd

    def _why_stopped(self, cap_usd: float) -> str:
        unknown = self.bound_usd - self.known_usd
        doubt = f", and up to ${unknown:.4f} on attempts that reported no usage" if unknown > 1e-9 else ""
        return f"reached --max-cost ${cap_usd:g} (${self.known_usd:.4f} spent{doubt}); raise it to go on"
