"""Another Machine, as the server sees it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from dispatch.remote.messages import LEAVING, Offer
from dispatch.runner.failure import INTERRUPTED, failed
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Report
from dispatch.runner.spec import Outcome, RunSpec, Secret
from dispatch.store.facts import FactStore
from frontier.rules.issue_status import Why

LONG_POLL = 75
"""A worker with nothing to do asks Temporal again about once a minute."""
SLACK = 3600
"""What a Run may take beyond its timeout, to move commits and to outlast an outage."""

Carrier = Callable[[str, RunSpec, asyncio.Event], Awaitable[None]]


@dataclass
class RemoteRun:
    """A Run that the Machine has been given."""

    spec: RunSpec
    report: Report
    stop: asyncio.Event
    inbox: Inbox
    outcome: asyncio.Future[Outcome] = field(default_factory=asyncio.Future)
    fetched: bool = False
    """Its worker may have the RunSpec."""
    events_received: int = 0
    follower: asyncio.Task[Any] = field(init=False)
    """Waits for the Outcome, stores it, and ends."""


class RemoteMachine:
    def __init__(self, facts: FactStore, name: str, carry: Carrier, outage: Callable[[], Why | None]) -> None:
        self._facts = facts
        self._name = name
        self._carry = carry
        self._outage = outage
        stored = self._facts.all("offer").get(name)
        self._offer = Offer.model_validate(stored) if stored else None
        self._lost_at = 0.0
        self.last_poll = 0.0
        self.wrong_version: Why | None = None
        """Why its worker was last turned away, until one of the right version calls."""
        self.runs: dict[str, RemoteRun] = {}

    @property
    def connected(self) -> bool:
        recent = self.last_poll > max(self._lost_at, time.time() - LONG_POLL)
        return recent and self._offer is not None and not (self._outage() or self.wrong_version)

    def unavailable_reason(self, sandboxed: bool) -> Why | None:
        offer = self._offer or LEAVING
        return self._outage() or self.wrong_version or (offer.sandbox_hold if sandboxed else offer.hold)

    def credentials_present(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        return self._offer.credentials.intersection(credentials) if self._offer else frozenset()

    def offered(self, offer: Offer | None) -> None:
        """None when it has left, or has lost its token."""
        self._lost_at = 0
        if offer != self._offer:
            self._offer = offer
            if offer:
                self._facts.put("offer", self._name, offer.model_dump(mode="json"))
            else:
                self._facts.delete("offer", self._name)

    async def execute(self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox) -> Outcome:
        return await self._follow(RemoteRun(spec, report, stop, inbox))

    async def rejoin(self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox) -> Outcome:
        """Its workflow has gone on without the server."""
        return await self._follow(RemoteRun(spec, report, stop, inbox, fetched=True))

    async def discard(self, workspace: str) -> None:
        """The worker is told at its next briefing."""
        self._facts.put(f"discard {self._name}", workspace)

    async def _follow(self, remote_run: RemoteRun) -> Outcome:
        spec = remote_run.spec
        follower = asyncio.current_task()
        assert follower
        self.runs[spec.run], remote_run.follower = remote_run, follower
        carrying = asyncio.ensure_future(self._carry(self._name, spec, remote_run.stop))
        recalling = asyncio.ensure_future(_recalled(remote_run))
        try:
            waits: list[asyncio.Future[Any]] = [carrying, recalling, remote_run.outcome]
            await asyncio.wait(waits, timeout=spec.timeout + SLACK, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self.runs[spec.run]
            carrying.cancel()
            recalling.cancel()
        if remote_run.outcome.done():
            return remote_run.outcome.result()
        if remote_run.stop.is_set() and not remote_run.fetched:
            return INTERRUPTED
        self._lost_at = time.time()
        return failed("machine_lost", f"machine {self._name} went silent")


async def _recalled(remote_run: RemoteRun) -> None:
    """Ends when the Run is stopped before any worker has it, which needs no word from Temporal."""
    await remote_run.stop.wait()
    if remote_run.fetched:
        await asyncio.Future()
