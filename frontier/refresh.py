"""Rereads the Issues that webhooks name, and batches a burst of them into a few queries."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from frontier.background import Background
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError
from frontier.ingest import IssueIngest
from frontier.reader import Reader, Wanted
from frontier.rules.refs import Ref
from frontier.storage import Watch

AT_ONCE = 4
"""For each Project."""
STUCK_AFTER = 2


async def finished(tasks: Iterable[asyncio.Task[None]], timeout: float | None = None) -> None:
    """Others wait for the same tasks, so a waiter that is cancelled leaves them running."""
    if waited := list(tasks):
        await asyncio.wait(waited, timeout=timeout)


class RefreshBatcher:
    def __init__(self, ingest: IssueIngest, reader: Reader, background: Background) -> None:
        self._ingest = ingest
        self._reader = reader
        self._background = background
        self._slots: defaultdict[int, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        self._next: dict[int, tuple[dict[int, bool], asyncio.Task[None]]] = {}
        self._began: dict[asyncio.Task[None], float] = {}

    def under_way(self) -> list[asyncio.Task[None]]:
        """Any of them may be about to find that its Issue blocks another, or makes it a plan."""
        since = self._background.clock.now() - STUCK_AFTER
        return [task for task, began in self._began.items() if began > since]

    async def at(self, watch: Watch, wanted: Wanted) -> None:
        if not wanted:
            return
        if watch.id not in self._next:
            task = self._background.spawn(self._look(watch), f"look {watch.name}")
            self._next[watch.id], self._began[task] = ({}, task), self._background.clock.now()
            task.add_done_callback(self._began.pop)
        batch, task = self._next[watch.id]
        batch |= {ref.number: in_full or batch.get(ref.number, False) for ref, in_full in wanted.items()}
        await finished([task])

    async def _look(self, watch: Watch) -> None:
        async with self._slots[watch.id]:
            batch, _ = self._next.pop(watch.id)
            wanted = {Ref(watch.name, number): in_full for number, in_full in batch.items()}
            try:
                judged, _ = await self._reader.refresh(watch.name, wanted, Urgency.PICK, keep=False)
                await self._reader.complete(judged, Urgency.PICK)
            except GitHubError:
                self._ingest.outdated.update(wanted)
