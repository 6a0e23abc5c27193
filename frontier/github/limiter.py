"""A limit on one installation's concurrent requests. GitHub allows 100."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from frontier.github.budget import Urgency

SLOW_AFTER = 0.5
"""Seconds after which a background request stops holding up the others."""


class RequestLimiter:
    def __init__(self) -> None:
        self._all = asyncio.Semaphore(90)
        self._projects: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(8))
        self._background = asyncio.Semaphore(60)
        self._fast_background = asyncio.Semaphore(10)

    @asynccontextmanager
    async def take(self, project: str | None, urgency: Urgency) -> AsyncIterator[None]:
        """Hold a slot. Neither a Project that hangs nor background work can take all of them."""
        async with AsyncExitStack() as held:
            if project:
                await held.enter_async_context(self._projects[project])
            if urgency >= Urgency.SWEEP:
                await held.enter_async_context(self._background)
                await held.enter_async_context(self._few_at_once())
            await held.enter_async_context(self._all)
            yield

    @asynccontextmanager
    async def _few_at_once(self) -> AsyncIterator[None]:
        """Limit background requests to a few, so that they reuse connections."""
        await self._fast_background.acquire()
        counted = True

        def release() -> None:
            nonlocal counted
            if counted:
                counted = False
                self._fast_background.release()

        timer = asyncio.get_running_loop().call_later(SLOW_AFTER, release)
        try:
            yield
        finally:
            timer.cancel()
            release()
