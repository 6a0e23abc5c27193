"""The signal that ends a Run early: a stop from the server, its timeout, or one of its limits."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from dispatch.runner.failure import Halted

T = TypeVar("T")


class HaltSignal(asyncio.Event):
    async def unless_set(self, work: Coroutine[Any, Any, T]) -> T:
        """Do the work, or cancel it and raise Halted once the signal is set."""
        task, halting = asyncio.create_task(work), asyncio.create_task(self.wait())
        try:
            await asyncio.wait((task, halting), return_when=asyncio.FIRST_COMPLETED)
        finally:
            halting.cancel()
            task.cancel()
            await asyncio.wait((task,))
        if task.cancelled():
            raise Halted
        return task.result()
