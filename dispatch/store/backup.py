"""Copying the store, whether or not a server has it open."""

import sqlite3
from contextlib import closing
from pathlib import Path

from dispatch.refusal import Refusal


def back_up(store: Path, target: Path) -> None:
    """One consistent file. `target` is empty or absent."""
    try:
        with closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=rw", uri=True)) as source:
            source.execute("VACUUM INTO ?", (str(target.absolute()),))
    except sqlite3.Error as error:
        raise Refusal("backup_failed", f"{store} could not be copied ({error})") from None
