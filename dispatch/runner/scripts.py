"""Tells the scripts that an agent's `command` names from its other words."""

import os
from pathlib import Path

SUFFIXES = frozenset({".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar"})


def is_file(path: Path) -> bool:
    """False too for a word that is too long to be a file's name."""
    return os.path.isfile(path)  # noqa: PTH113


def is_script(path: Path) -> bool:
    return is_file(path) and (path.suffix in SUFFIXES or os.access(path, os.X_OK))
