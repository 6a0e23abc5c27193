"""The queue as last planned, in a file that `hostler queue` can show when no server runs."""

import asyncio
from contextlib import suppress
from pathlib import Path

from pydantic_core import to_json

from dispatch.files import replace_quickly
from dispatch.views.filters import STORED_QUEUE
from dispatch.views.queue import QueueViews
from frontier.background import Background, Coalescer

ROWS_A_SECOND = 1000


class StoredQueue:
    def __init__(self, queue: QueueViews, data_dir: Path, background: Background) -> None:
        self._queue = queue
        self._path = data_dir / STORED_QUEUE
        self._background = background
        self._writing: Coalescer[None] = Coalescer(background, "store the queue", self._write)
        self._due = False

    def touch(self) -> None:
        """A longer queue is written less often, so that writing it stays a small share of the work."""
        if not self._due:
            self._due = True
            delay = 0.1 + len(self._queue) / ROWS_A_SECOND
            self._background.later("store the queue", delay, lambda: self._writing.poke(None))

    async def close(self) -> None:
        """Write it for the last time."""
        await self._write(None)
        self._due = True
        self._background.cancel("store the queue")

    async def _write(self, _: None) -> None:
        self._due, queue = False, self._queue
        about = {
            "at": self._background.clock.now(),
            "names": queue.filter_names(),
            "unadopted": queue.unadopted(),
        }
        text = to_json(about | {"rows": await queue.rows()})
        with suppress(OSError):  # it is only a copy, so a full disk may leave the older one
            await asyncio.to_thread(replace_quickly, self._path, text)
