"""In-process signals: that something visible has changed, and that the scheduler should make a pass."""

import asyncio
from collections.abc import Callable

from frontier.background import Background


class Changes:
    """A version counter that pages and log followers wait on."""

    def __init__(self) -> None:
        self.version = 0
        self._next = asyncio.Event()

    def touch(self) -> None:
        self.version += 1
        self._next.set()
        self._next.clear()

    async def after(self, version: int) -> int:
        if self.version == version:
            await self._next.wait()
        return self.version


class PassTrigger:
    """Asks the scheduler for a pass over the queue. Anything that may let an entry start calls it."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.listeners: list[Callable[[], None]] = []

    def now(self) -> None:
        for listener in self.listeners:
            listener()

    def at(self, name: object, when: float) -> None:
        """Ask at a later time. This replaces an earlier request of the same name."""
        self._background.later(("pass", name), when - self._background.clock.now(), self.now)
