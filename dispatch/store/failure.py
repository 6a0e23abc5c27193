"""Tells a store that has failed from a statement that it merely turned down."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from dispatch.refusal import Refusal

CHECK_THE_DISK = "check its disk for room and for faults"
DAMAGED = "restore a backup, or delete the file and Hostler rebuilds from GitHub"
REMEDIES = {
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_IOERR: CHECK_THE_DISK,
    sqlite3.SQLITE_CANTOPEN: f"check who owns it, and {CHECK_THE_DISK}",
    sqlite3.SQLITE_READONLY: "let Hostler's user write to it",
    sqlite3.SQLITE_BUSY: "close the other program that is writing to it",
    sqlite3.SQLITE_NOMEM: "give Hostler more memory",
    sqlite3.SQLITE_CORRUPT: DAMAGED,
    sqlite3.SQLITE_NOTADB: DAMAGED,
}


class StoreFailed(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("store_failed", message)


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        # The higher bytes of the code only refine it.
        if not (remedy := REMEDIES.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF)):
            raise
        raise StoreFailed(f"no work is done while {path} fails ({cause}); {remedy}") from None
