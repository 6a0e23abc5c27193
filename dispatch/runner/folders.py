"""Deletes folders that an agent has had, whatever it left in them."""

import asyncio
import os
from pathlib import Path
from subprocess import DEVNULL

# Neither follows a link, and neither is stopped by depth, as `shutil.rmtree` is.
REMOVE = 'rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'


async def remove(*paths: Path) -> None:
    if present := [path for path in paths if os.path.lexists(path)]:
        process = await asyncio.create_subprocess_exec(
            "/bin/sh",
            "-c",
            REMOVE,
            "sh",
            *present,
            env={"PATH": os.environ.get("PATH", os.defpath)},
            stderr=DEVNULL,
        )
        if await process.wait():
            raise OSError(f"{present[0]} could not be deleted; check who owns the files in it")
