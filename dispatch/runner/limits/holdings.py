"""Measures and frees what sandboxes hold, from outside and with no privileges."""

import asyncio
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import psutil

from dispatch.runner.limits.rules import Held

HUGE_FILE = 100 << 20
"""GitHub takes no larger one, so it is never work that could be delivered."""
IN_MEMORY = ("tmp", "var/tmp", "dev")
"""The folders that Linux's sandbox keeps in memory."""
MEMFD = "/memfd:"


class ProcessTable:
    """One look at the processes that Hostler has started, for all sandboxes. It blocks."""

    def __init__(self) -> None:
        self._children: dict[int, list[psutil.Process]] = defaultdict(list)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                self._children[process.ppid()].append(process)

    def held_below(self, pid: int, *, own_mounts: bool, exactly_from: int | None) -> Held:
        """Pages that processes share are counted for each, unless that comes to `exactly_from` or more.

        The exact count walks every page, so it is made only where it could change a decision.
        """
        processes = list(self._children[pid])
        temporary = _temporary(processes[0].pid) if processes and own_mounts else 0
        for process in processes:
            processes += self._children.get(process.pid, ())
        resident, threads = {}, 0
        in_memfds = sum(
            {inode: size for each in processes for inode, size in _memfds(each.pid).items()}.values()
        )
        for process in processes:
            with suppress(psutil.Error):
                threads += process.num_threads()
                resident[process] = process.memory_info().rss
        if exactly_from is not None and sum(resident.values()) + temporary + in_memfds >= exactly_from:
            resident = {process: _share(process, rss) for process, rss in resident.items()}
            if in_memfds:
                in_memfds = max(in_memfds - sum(map(_share_of_memfds, resident)), 0)
        return Held(sum(resident.values()) + temporary + in_memfds, temporary, threads)


def _share(process: psutil.Process, resident: int) -> int:
    try:
        return getattr(process.memory_full_info(), "pss", resident)
    except psutil.AccessDenied:
        return resident
    except psutil.Error:
        return 0


def _memfds(pid: int) -> dict[int, int]:
    """By inode, the sizes of its open files that exist only in memory, which no folder shows."""
    sizes = {}
    with suppress(OSError), os.scandir(f"/proc/{pid}/fd") as descriptors:
        for each in descriptors:
            with suppress(OSError):
                if os.readlink(each).startswith(MEMFD):  # noqa: PTH115
                    sizes[each.stat().st_ino] = each.stat().st_blocks * 512
    return sizes


def _share_of_memfds(process: psutil.Process) -> int:
    """What it has mapped of them, which its own share has already."""
    try:
        return sum(each.pss for each in process.memory_maps() if each.path.startswith(MEMFD))
    except psutil.Error:
        return 0


def _temporary(init: int) -> int:
    with suppress(OSError):
        return sum(shutil.disk_usage(f"/proc/{init}/root/{name}").used for name in IN_MEMORY)
    return 0


def delete_huge_files(folders: Iterable[Path], since: float) -> None:
    """Those that were written since then, outside git's own folder. It blocks."""
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name != ".git"]
            for file in (Path(folder, name) for name in names):
                with suppress(OSError):
                    if (found := file.lstat()).st_size > HUGE_FILE and found.st_ctime >= since:
                        file.unlink()


async def disk_used(folders: Iterable[Path]) -> int:
    process = await asyncio.create_subprocess_exec(
        "du", "-skc", *folders, env={"PATH": os.environ.get("PATH", os.defpath)}, stdout=PIPE, stderr=DEVNULL
    )
    try:
        # It fails on a file that has just gone, and still gives the total.
        said, _ = await process.communicate()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    return int(said.split()[-2]) * 1024 if said else 0
