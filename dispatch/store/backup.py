"""Copying the store, whether or not a server has it open."""

import sqlite3
from contextlib import closing
from pathlib import Path

from dispatch.refusal import Refusal

A_BACKUP = 1
"""The `user_version` of a copy, by which a server knows that what it holds may be out of date."""


def back_up(store: Path, target: Path) -> None:
    """One consistent file. `target` is empty or absent."""
    try:
        with closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=rw", uri=True)) as source:
            source.execute("VACUUM INTO ?", (str(target.absolute()),))
        with closing(sqlite3.connect(target)) as copy:
            copy.execute(f"PRAGMA user_version = {A_BACKUP}")
    except sqlite3.Error as error:
        raise Refusal("backup_failed", f"{store} could not be copied ({error})") from None
