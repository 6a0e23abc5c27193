"""The seam between planning a Run and executing it, here or elsewhere."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Protocol

from dispatch.runner.order import Event, Order, Outcome, Secret
from frontier.rules.standing import Why

Report = Callable[[Event], None]


class Machine(Protocol):
    @property
    def connected(self) -> bool: ...

    def hold(self, sandboxed: bool) -> Why | None:
        """Why it takes no new Run now, such as a nearly full disk or no working sandbox."""

    def holds(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        """Those of these Credentials whose keys it has."""

    async def execute(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        """Never raises. Once `stop` is set: interrupts the agent, ends every process, saves the work."""

    async def rejoin(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        """Finish a Run that was live when the server died: follow it, or save what it left."""

    async def discard(self, workspace: str) -> None:
        """Delete a checkout and its agent's home."""
