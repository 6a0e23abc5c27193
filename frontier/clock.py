"""Time, as seconds since the epoch. Tests pass in a clock that they can move."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    def now(self) -> float:
        return time.time()

    def skew(self) -> float:
        """`now` less a clock that nobody can set. It changes when the time is set, or after a suspend."""
        return time.time() - time.monotonic()

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """Schedule something for later. Nothing counts as in progress meanwhile."""
        return asyncio.get_running_loop().call_later(max(seconds, 0), callback)

    async def sleep(self, seconds: float) -> None:
        """Wait in the middle of a piece of work, as a retry or a paced write does."""
        await asyncio.sleep(seconds)
