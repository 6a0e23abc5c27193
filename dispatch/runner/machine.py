"""The seam between planning a Run and executing it, here or elsewhere."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Protocol

from dispatch.runner.inbox import Inbox
from dispatch.runner.spec import Outcome, RunEvent, RunSpec, Secret
from frontier.rules.issue_status import Why

Report = Callable[[RunEvent], None]


class Machine(Protocol):
    @property
    def connected(self) -> bool: ...

    def unavailable_reason(self, sandboxed: bool) -> Why | None:
        """Why it takes no new Run now, such as a nearly full disk or no working sandbox."""

    def credentials_present(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        """Those of these Credentials whose keys it has."""

    async def execute(self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox) -> Outcome:
        """Never raises. Passes the agent what comes into `inbox`.

        Once `stop` is set: interrupts the agent, ends every process, saves the work.
        """

    async def rejoin(self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox) -> Outcome:
        """Finish a Run that was live when the server died: follow it, or save what it left."""

    async def discard(self, workspace: str) -> None:
        """Delete a checkout and its agent's home."""
