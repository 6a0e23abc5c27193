"""Reads folders in which other processes are at work."""

import os
from contextlib import suppress
from pathlib import Path


def contents_under(folder):
    """Each regular file's bytes, by its path. One that is deleted meanwhile is left out."""
    contents = {}
    for parent, _, names in os.walk(folder):  # Path.rglob raises when a folder vanishes
        for path in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):
                if path.is_file() and not path.is_symlink():
                    contents[path] = path.read_bytes()
    return contents
