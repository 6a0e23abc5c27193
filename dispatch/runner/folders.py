"""Copies and deletes folders that an agent or `setup` has had, whatever was left in them."""

import asyncio
import os
import stat
import sys
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

import structlog

from dispatch.runner.git import GitError
from frontier.background import Background

log = structlog.get_logger()
# Neither follows a link, and neither is stopped by depth, as `shutil.rmtree` is.
REMOVE = 'rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'
COPY = ("cp", "-a", "--reflink=auto") if sys.platform == "linux" else ("cp", "-a")


async def _run(*argv: str | Path) -> str | None:
    """Returns what the program said, if it failed."""
    env = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}
    process = await asyncio.create_subprocess_exec(*argv, env=env, stdout=DEVNULL, stderr=PIPE)
    try:
        _, said = await process.communicate()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    return said.decode(errors="replace").strip()[-500:] if process.returncode else None


async def remove(*paths: Path) -> None:
    present = [path for path in paths if os.path.lexists(path)]
    if present and await _run("/bin/sh", "-c", REMOVE, "sh", *present) is not None:
        raise OSError(f"{present[0]} could not be deleted; check who owns the files in it")


async def copy_into(target: Path, *folders: Path) -> None:
    """Copy what the folders hold. Links are copied as links."""
    target.mkdir(parents=True, exist_ok=True)
    if folders and (said := await _run(*COPY, *(f"{folder}/." for folder in folders), target)) is not None:
        raise GitError(said)


async def make_readable(*folders: Path) -> None:
    """Changes only what needs it, so that the other files still look untouched."""
    for kind, bits in (("d", "500"), ("f", "400")):
        await _run(
            "find", *folders, "-type", kind, "!", "-perm", f"-{bits}", "-exec", "chmod", "u+rX", "{}", ";"
        )


class Scratch:
    """The folder for what is being made or deleted in the background. Nothing in it outlives the process."""

    def __init__(self, root: Path, background: Background) -> None:
        self._root = root
        self._background = background
        self._left_over = list(root.glob("*"))

    def new_folder(self, parent: Path | None = None) -> Path:
        folder = (parent or self._root) / f"temporary-{uuid.uuid4().hex[:12]}"
        folder.mkdir(mode=0o700, parents=True)
        return folder

    def discard(self, *paths: Path) -> None:
        """They are gone from their places at once, and deleted in the background."""
        if present := [path for path in paths if os.path.lexists(path)]:
            self._root.mkdir(mode=0o700, exist_ok=True)
            self.spawn(remove(*map(self._take, present)), "delete a folder")

    def _take(self, path: Path) -> Path:
        if stat.S_ISDIR(path.lstat().st_mode):
            path.chmod(0o700)  # a folder cannot be moved unless it can be written
        return path.rename(self._root / f"discarded-{uuid.uuid4().hex[:12]}")

    def clear(self) -> None:
        """Delete what an earlier process left."""
        if self._left_over:
            self.spawn(remove(*self._left_over), "delete what was left half made")

    def spawn(self, work: Coroutine[Any, Any, None], name: str) -> asyncio.Task[None]:
        """Do something in the background whose failure costs only time or space."""

        async def logged() -> None:
            try:
                await work
            except (OSError, GitError) as error:
                log.warning(f"could not {name}", error=str(error))

        task = self._background.spawn(logged(), name)
        task.add_done_callback(lambda _: work.close())  # one that is cancelled at once never starts it
        return task
