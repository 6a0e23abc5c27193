"""The repository's instructions for agents, which programs drop along with its untrusted settings."""

import os
import stat
from contextlib import ExitStack
from pathlib import Path

FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
MAX_BYTES = 32_768
"""For each file, so that together they fit in one argument of a command line."""
PREAMBLE = """\
Follow the repository's own instructions for agents, below. Where they name a file as `@path`, read it. \
Before you work in a folder that has its own AGENTS.md or CLAUDE.md, read that too."""


def instructions(checkout: Path) -> str:
    names = {text: name for name in reversed(FILES) if (text := _read(checkout, name))}
    sections = [f"# {name}\n\n{text}" for text, name in reversed(names.items())]
    return "\n\n".join([PREAMBLE, *sections]) if sections else ""


def read_inside(checkout: Path, name: str) -> bytes | None:
    """This runs outside the sandbox, so a link may lead to another file of the checkout and nowhere else."""
    try:
        root = checkout.resolve()
        return _read_beneath(root, (root / name).resolve().relative_to(root))
    except (OSError, ValueError, RuntimeError):
        return None


def _read(checkout: Path, name: str) -> str:
    data = read_inside(checkout, name) or b""
    text = data[:MAX_BYTES].decode("utf-8-sig", errors="ignore").replace("\0", "").strip()
    return f"{text}\n\n(Read the rest in {name}.)" if len(data) > MAX_BYTES else text


def _read_beneath(root: Path, path: Path) -> bytes:
    # A service in the sandbox could swap in a link after it was resolved, so each step refuses one.
    with ExitStack() as opened:
        descriptor = None
        for part in (str(root), *path.parts):
            descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        assert descriptor is not None
        return os.read(descriptor, MAX_BYTES + 1) if stat.S_ISREG(os.fstat(descriptor).st_mode) else b""
