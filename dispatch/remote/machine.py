"""Another Machine, as the server sees it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dispatch.core import Core
from dispatch.remote.messages import LEAVING, Offer
from dispatch.runner.failure import INTERRUPTED, failed
from dispatch.runner.machine import Report
from dispatch.runner.order import Order, Outcome, Secret
from frontier.rules.standing import Why

LONG_POLL = 75
"""A worker with nothing to do asks Temporal again about once a minute."""
SLACK = 3600
"""What a Run may take beyond its timeout, to move commits and to outlast an outage."""

Carrier = Callable[[str, Order, asyncio.Event], Awaitable[None]]


@dataclass
class Carried:
    """A Run that the Machine has been given."""

    order: Order
    report: Report
    stop: asyncio.Event
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    fetched: bool = False
    """Its worker may have the Order."""
    heard: int = 0
    """How many of its events have come."""


class RemoteMachine:
    def __init__(self, core: Core, name: str, carry: Carrier, outage: Callable[[], Why | None]) -> None:
        self._core = core
        self._name = name
        self._carry = carry
        self._outage = outage
        stored = core.facts("offer").get(name)
        self._offer = Offer.model_validate(stored) if stored else None
        self._lost_at = 0.0
        self.last_poll = 0.0
        self.runs: dict[str, Carried] = {}

    @property
    def connected(self) -> bool:
        recent = self.last_poll > max(self._lost_at, time.time() - LONG_POLL)
        return recent and self._offer is not None and self._outage() is None

    def hold(self, sandboxed: bool) -> Why | None:
        offer = self._offer or LEAVING
        return self._outage() or (offer.sandbox_hold if sandboxed else offer.hold)

    def holds(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        return self._offer.credentials.intersection(credentials) if self._offer else frozenset()

    def offered(self, offer: Offer | None) -> None:
        """None when it has left, or has lost its token."""
        self._lost_at = 0
        if offer != self._offer:
            self._offer = offer
            if offer:
                self._core.remember("offer", self._name, offer.model_dump(mode="json"))
            else:
                self._core.forget("offer", self._name)

    async def execute(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        return await self._follow(Carried(order, report, stop))

    async def rejoin(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        """Its workflow has gone on without the server."""
        return await self._follow(Carried(order, report, stop, fetched=True))

    async def discard(self, workspace: str) -> None:
        """The worker is told at its next briefing."""
        self._core.remember(f"discard {self._name}", workspace)

    async def _follow(self, carried: Carried) -> Outcome:
        order = carried.order
        self.runs[order.run] = carried
        carrying = asyncio.ensure_future(self._carry(self._name, order, carried.stop))
        recalling = asyncio.ensure_future(_recalled(carried))
        try:
            waits: list[asyncio.Future[Any]] = [carrying, recalling, carried.outcome]
            await asyncio.wait(waits, timeout=order.timeout + SLACK, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self.runs[order.run]
            carrying.cancel()
            recalling.cancel()
        if carried.outcome.done():
            return carried.outcome.result()
        if carried.stop.is_set() and not carried.fetched:
            return INTERRUPTED
        self._lost_at = time.time()
        return failed("machine_lost", f"machine {self._name} went silent")


async def _recalled(carried: Carried) -> None:
    """Ends when the Run is stopped before any worker has it, which needs no word from Temporal."""
    await carried.stop.wait()
    if carried.fetched:
        await asyncio.Future()
