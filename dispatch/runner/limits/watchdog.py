"""Watches a Machine's sandboxes, and stops one that passes its caps or holds the most in a shortage."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, time

import structlog

from dispatch.runner.failure import RunFailed
from dispatch.runner.limits import rules
from dispatch.runner.limits.holdings import ProcessTable, delete_huge_files, disk_used
from dispatch.runner.limits.machine import MachineGauge
from dispatch.runner.limits.rules import MB, Held
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import EnvironmentSpec, Failure
from frontier.rules.issue_status import Why

log = structlog.get_logger()
INTERVAL = 0.25
"""Seconds between looks. They are real ones, whatever the clock, since memory fills in those."""
REST_FACTOR = 20
"""After measuring, the watchdog rests this many times as long, so that it stays a small load."""
LONGEST_REST = 2
MEMORY_RECOVERY, DISK_RECOVERY = 2, 30
"""Seconds for what a stopped Run held to come free, before a second is stopped for the same shortage."""


@dataclass(eq=False)
class Watched:
    sandbox: Sandbox
    caps: EnvironmentSpec
    folders: Sequence[Path]
    disk_at_start: int
    interruption: asyncio.Timeout
    failure: Failure | None = None


class Watchdog:
    def __init__(self, gauge: MachineGauge, min_free_mb: Callable[[], int]) -> None:
        self.gauge = gauge
        self._min_free_mb = min_free_mb
        self._watched: set[Watched] = set()
        self._loops: list[asyncio.Task[None]] = []
        self._next = dict.fromkeys(("processes", "folders", "memory_short", "disk_short"), 0.0)
        """When each may next be measured, or acted on."""

    def shortage(self) -> Why | None:
        """Why no new Run should start."""
        memory = self.gauge.memory()
        text = f"the Machine has less than {memory.reserve // MB} MB of memory free"
        return Why("memory_short", text) if memory.is_short else None

    @asynccontextmanager
    async def watching(
        self, opening: AbstractAsyncContextManager[Sandbox], caps: EnvironmentSpec, folders: Sequence[Path]
    ) -> AsyncIterator[Sandbox]:
        """Open a sandbox. If it has to be stopped, the block is cancelled and RunFailed says why."""
        began = time()
        at_start = await disk_used(folders) if caps.disk_mb else 0
        async with opening as sandbox:
            watched = Watched(sandbox, caps, folders, at_start, asyncio.timeout(None))
            try:
                async with watched.interruption:
                    self._watched.add(watched)
                    self._loops = self._loops or [
                        asyncio.create_task(self._repeat(look))
                        for look in (self._at_processes, self._at_disk)
                    ]
                    yield sandbox
            except Exception:
                if watched.failure is None:
                    raise
            finally:
                await self._forget(watched)
        if watched.failure:
            if watched.failure.code == "disk_short":  # on a disk that is quite full, no work could be saved
                await asyncio.to_thread(delete_huge_files, folders, began)
            raise RunFailed(watched.failure.code, watched.failure.message)

    async def _forget(self, watched: Watched) -> None:
        self._watched.discard(watched)
        if self._loops and not self._watched:
            loops, self._loops = self._loops, []
            for loop in loops:
                loop.cancel()
            await asyncio.wait(loops)

    async def _repeat(self, look: Callable[[list[Watched]], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(INTERVAL)
            try:
                await look([each for each in self._watched if not each.failure])
            except Exception:
                log.exception("could not measure the sandboxes")

    async def _at_processes(self, watched: list[Watched]) -> None:
        memory, began = self.gauge.memory(), monotonic()
        is_short = memory.is_short and began >= self._next["memory_short"]
        if not is_short and began < self._next["processes"]:
            return
        held = await asyncio.to_thread(_measure, watched, is_short)
        self._next["processes"] = monotonic() + min((monotonic() - began) * REST_FACTOR, LONGEST_REST)
        failures = {each: rules.over_caps(held[each], each.caps, memory) for each in watched}
        if is_short:
            self._next["memory_short"] = monotonic() + MEMORY_RECOVERY
            most = rules.holder_of_most({each: held[each].memory for each in watched}, memory.reserve)
            if most and not failures[most]:
                failures[most] = rules.short_of_memory(held[most].memory)
        for each, failure in failures.items():
            self._stop(each, failure)

    async def _at_disk(self, watched: list[Watched]) -> None:
        reserve, began = rules.disk_reserve(self._min_free_mb()), monotonic()
        is_short = self.gauge.free_disk() < reserve and began >= self._next["disk_short"]
        if not is_short and began < self._next["folders"]:
            return
        used = {each: await disk_used(each.folders) for each in watched if is_short or each.caps.disk_mb}
        self._next["folders"] = monotonic() + (monotonic() - began) * REST_FACTOR
        if is_short:
            most = rules.holder_of_most(used, reserve)
            self._next["disk_short"] = monotonic() + DISK_RECOVERY if most else self._next["folders"]
            if most:
                self._stop(most, rules.short_of_disk(used[most]))
        for each, size in used.items():
            if each.caps.disk_mb:
                self._stop(each, rules.over_disk(size, each.disk_at_start, each.caps.disk_mb))

    def _stop(self, watched: Watched, failure: Failure | None) -> None:
        if failure and not watched.failure and watched in self._watched:
            watched.failure = failure
            watched.interruption.reschedule(0)
            watched.sandbox.kill()


def _measure(watched: list[Watched], is_short: bool) -> dict[Watched, Held]:
    table = ProcessTable()
    return {
        each: table.held_below(
            each.sandbox.pid,
            own_mounts=each.sandbox.has_namespaces,
            exactly_from=0 if is_short else each.caps.memory_mb and each.caps.memory_mb * MB,
        )
        for each in watched
    }
