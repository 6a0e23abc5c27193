"""The queue as last planned, in a file that `hostler queue` can show when no server runs."""

import asyncio
from contextlib import suppress

from pydantic_core import to_json

from dispatch.files import replace_quickly
from dispatch.parts import Parts
from dispatch.views.filters import STORED_QUEUE
from dispatch.views.queue import filter_names, queue_rows, unadopted
from frontier.background import Coalescer

ROWS_A_SECOND = 1000


class StoredQueue:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._path = parts.core.settings.server.data_dir / STORED_QUEUE
        self._writing: Coalescer[None] = Coalescer(parts.core.background, "store the queue", self.write)
        self._due = False

    def touch(self) -> None:
        """A longer queue is written less often, so that writing it stays a small share of the work."""
        if not self._due:
            self._due = True
            delay = 0.1 + len(self._parts.tasks.queue) / ROWS_A_SECOND
            self._parts.core.background.later("store the queue", delay, lambda: self._writing.poke(None))

    async def write(self, _: None = None) -> None:
        self._due = False
        parts = self._parts
        about = {"at": parts.core.now(), "names": filter_names(parts), "unadopted": unadopted(parts)}
        text = to_json(about | {"rows": await queue_rows(parts)})
        with suppress(OSError):  # it is only a copy, so a full disk may leave the older one
            await asyncio.to_thread(replace_quickly, self._path, text)
