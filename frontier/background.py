"""Background tasks and timers. Every task ends, so a server with no tasks is idle."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager
from typing import Any, Generic, TypeVar

import structlog

from frontier.clock import Clock, Timer

log = structlog.get_logger()
T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)


async def first_of(*work: Awaitable[Any], timeout: float | None = None) -> list[asyncio.Future[Any]]:
    """Waits for one to end, and cancels the others. In the order given; only those that ended are done."""
    racing: list[asyncio.Future[Any]] = [asyncio.ensure_future(each) for each in work]
    try:
        await asyncio.wait(racing, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in racing:
            each.cancel()
    return racing


@asynccontextmanager
async def meanwhile(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """Runs beside the block, and no longer. Its failure matters only if the block awaits it."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class Background:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.tasks: set[asyncio.Task[Any]] = set()
        self.crashes = 0
        self._timers: dict[Hashable, Timer] = {}
        self.halted = False
        self._cause: Exception | None = None

    def spawn(self, work: Coroutine[Any, Any, Any], name: str) -> asyncio.Task[Any]:
        task = asyncio.create_task(work, name=name)
        self.tasks.add(task)
        task.add_done_callback(self._reap)
        if self.halted:
            task.cancel()
        return task

    def later(self, name: Hashable, seconds: float, callback: Callable[[], object]) -> None:
        """Call back after a while. A name has one timer, so this replaces an earlier one."""
        self.cancel(name)
        if self.halted:
            return

        def fire() -> None:
            del self._timers[name]
            callback()

        self._timers[name] = self.clock.call_later(seconds, fire)

    def every(self, name: Hashable, seconds: Callable[[], float], callback: Callable[[], object]) -> None:
        """Call back again and again, asking for the interval each time since the config is live."""

        def fire() -> None:
            self.every(name, seconds, callback)
            callback()

        self.later(name, seconds(), fire)

    def cancel(self, name: Hashable) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()

    def halt(self, cause: Exception | None = None) -> None:
        """From now on no work takes another step, other than to clean up. The cause is not logged again."""
        if self.halted:
            return  # a second cancellation would cut that cleaning up short
        self.halted, self._cause = True, cause
        for name in list(self._timers):
            self.cancel(name)
        for task in self.tasks:
            task.cancel()

    async def close(self) -> None:
        self.halt()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and type(error) is not type(self._cause):
            self.crashes += 1
            log.error("background task crashed", task=task.get_name(), exc_info=error)


class Coalescer(Generic[Key]):
    """Does `work(key)` one at a time for each key, and once more if poked meanwhile."""

    def __init__(self, background: Background, name: str, work: Callable[[Key], Awaitable[None]]) -> None:
        self._background = background
        self._name = name
        self._work = work
        self._due: set[Key] = set()
        self._tasks: dict[Key, asyncio.Task[None]] = {}

    def poke(self, key: Key) -> asyncio.Task[None]:
        """Returns the task that will do the work; shield it to wait for it."""
        self._due.add(key)
        if key not in self._tasks:
            self._tasks[key] = self._background.spawn(self._drain(key), f"{self._name} {key}")
        return self._tasks[key]

    def is_busy(self, key: Key) -> bool:
        return key in self._tasks

    async def idle(self, key: Key) -> None:
        """Wait for the work that is under way, without asking for more."""
        if task := self._tasks.get(key):
            await asyncio.wait([task])

    async def _drain(self, key: Key) -> None:
        try:
            while key in self._due:
                self._due.discard(key)
                await self._work(key)
        finally:
            del self._tasks[key]
