"""Hints that have been received and not yet handled.

They have a SQLite file of their own because each commit here waits for the disk, in a thread,
while the main store's commits run on the event loop and must not.
"""

import asyncio
import sqlite3
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import structlog

from dispatch.refusal import Refusal
from frontier.background import Background
from frontier.hints import Hint

log = structlog.get_logger()


class HintInbox:
    """A set of Hints on disk. Changes made during one commit share the next."""

    def __init__(self, path: Path, background: Background) -> None:
        self._background = background
        self._thread = ThreadPoolExecutor(1, "inbox")
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
                "CREATE TABLE IF NOT EXISTS hints (hint TEXT PRIMARY KEY)"
            )
            rows = self._db.execute("SELECT hint FROM hints ORDER BY rowid").fetchall()
        except sqlite3.Error as error:
            advice = "check the disk, or delete the file: the sweep finds what it held, button clicks aside"
            raise Refusal("inbox_unusable", f"{path} cannot be opened ({error}); {advice}") from None
        self.found = [msgspec.json.decode(text, type=Hint) for (text,) in rows]
        """What the last process left unhandled, oldest first."""
        self._stored = set(self.found)
        """On disk, and in no commit that would remove it."""
        self._changes: dict[Hint, bool] = {}
        """For the next commit: whether each is to be there."""
        self._waiting: list[asyncio.Future[bool]] = []
        self._committing = False

    async def add(self, hints: Iterable[Hint]) -> bool:
        """Returns once they are on disk, or False if they could not be written."""
        missing = False
        for hint in hints:
            if hint in self._stored:
                self._changes.pop(hint, None)
            else:
                self._changes[hint] = missing = True
        if not missing:
            return True
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append(stored)
        self._commit_soon()
        return bool(await stored)

    def remove(self, hint: Hint) -> None:
        self._changes[hint] = False
        self._commit_soon()

    def close(self) -> None:
        self._thread.submit(self._write, self._changes)  # if it fails, some Hints are handled twice
        self._thread.shutdown()
        self._db.close()

    def _commit_soon(self) -> None:
        if not self._committing:
            self._committing = True
            self._background.spawn(self._commit_all(), "inbox").add_done_callback(self._give_up)

    def _give_up(self, committing: asyncio.Task[None]) -> None:
        """Once all work is halted, no delivery may be left waiting for a commit."""
        if committing.cancelled():
            self._committing = False
            waiting, self._waiting = self._waiting, []
            _answer(waiting, written=False)

    async def _commit_all(self) -> None:
        try:
            while self._changes or self._waiting:
                await self._commit()
        finally:
            self._committing = False

    async def _commit(self) -> None:
        changes, self._changes = self._changes, {}
        waiting, self._waiting = self._waiting, []
        self._stored.difference_update(hint for hint, keep in changes.items() if not keep)
        written = False
        try:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._write, changes)
            self._stored.update(hint for hint, keep in changes.items() if keep)
            written = True
        except sqlite3.Error as error:
            log.error("the inbox cannot be written; check the data folder's disk", error=str(error))
        finally:
            _answer(waiting, written)

    def _write(self, changes: dict[Hint, bool]) -> None:
        # One statement for the whole batch: each step of SQLite has to win the GIL back from the loop.
        added = msgspec.json.encode([hint for hint, keep in changes.items() if keep]).decode()
        removed = msgspec.json.encode([hint for hint, keep in changes.items() if not keep]).decode()
        with self._db:
            self._db.execute("DELETE FROM hints WHERE hint IN (SELECT value FROM json_each(?))", (removed,))
            self._db.execute("INSERT OR IGNORE INTO hints SELECT value FROM json_each(?)", (added,))


def _answer(waiting: list[asyncio.Future[bool]], written: bool) -> None:
    for stored in waiting:
        if not stored.done():
            stored.set_result(written)
