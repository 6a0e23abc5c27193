"""How many of an installation's requests are in flight. GitHub allows 100."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from frontier.github.budget import Urgency

STRAGGLING = 0.5


class RequestLimiter:
    def __init__(self) -> None:
        self._all = asyncio.Semaphore(90)
        self._projects: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(8))
        self._routine = asyncio.Semaphore(60)
        self._brisk = asyncio.Semaphore(10)

    @asynccontextmanager
    async def take(self, project: str | None, urgency: Urgency) -> AsyncIterator[None]:
        """A Project that hangs fills its own few slots, and sweeps never fill all of them."""
        async with AsyncExitStack() as held:
            if project:
                await held.enter_async_context(self._projects[project])
            if urgency >= Urgency.SWEEP:
                await held.enter_async_context(self._routine)
                await held.enter_async_context(self._few_at_once())
            await held.enter_async_context(self._all)
            yield

    @asynccontextmanager
    async def _few_at_once(self) -> AsyncIterator[None]:
        """Keeps a sweep on a few warm connections. A straggler stops counting, so it delays no other."""
        await self._brisk.acquire()
        counted = True

        def release() -> None:
            nonlocal counted
            if counted:
                counted = False
                self._brisk.release()

        timer = asyncio.get_running_loop().call_later(STRAGGLING, release)
        try:
            yield
        finally:
            timer.cancel()
            release()
