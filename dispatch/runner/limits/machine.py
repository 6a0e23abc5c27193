"""How much memory, disk and processor time the Machine has left."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import psutil

from dispatch.runner.limits.rules import Memory


class ControlGroupFiles(NamedTuple):
    folder: str
    limit: str
    usage: str
    cache: tuple[str, str]
    """The lines of `memory.stat` for what the kernel frees when it must."""


VERSIONS = {
    "": ControlGroupFiles("", "memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": ControlGroupFiles(
        "memory",
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}
"""By the controller's name in /proc/self/cgroup, which version 2 leaves empty."""


def idle_seconds() -> float:
    """How long the processors have had nothing to do since the computer started, all taken together."""
    return psutil.cpu_times().idle


class MachineGauge:
    def __init__(self, data_dir: Path, root: Path = Path("/")) -> None:
        self._data_dir = data_dir
        self._root = root

    def free_disk(self) -> int:
        return shutil.disk_usage(self._data_dir).free

    def memory(self) -> Memory:
        """The computer's, or where that is tighter, that of Hostler's container or service."""
        whole = psutil.virtual_memory()
        readings = [Memory(whole.total, whole.available), *self._of_control_groups(whole.total)]
        if readings[0].is_short:
            readings[0] = Memory(whole.total, whole.available + psutil.swap_memory().free)
        return Memory(min(each.total for each in readings), min(each.available for each in readings))

    def _of_control_groups(self, total: int) -> Iterator[Memory]:
        for folder, files in self._control_groups:
            with suppress(OSError, ValueError):  # with no limit the file is absent, or says "max"
                if (limit := int((folder / files.limit).read_text())) < total:
                    lines = map(str.split, (folder / "memory.stat").read_text().splitlines())
                    cache = sum(int(value) for name, value in lines if name in files.cache)
                    yield Memory(limit, limit - int((folder / files.usage).read_text()) + cache)

    @cached_property
    def _control_groups(self) -> list[tuple[Path, ControlGroupFiles]]:
        """Hostler's own and those above it, since a limit on any of them binds."""
        listing = self._root / "proc/self/cgroup"
        groups = []
        for line in listing.read_text().splitlines() if listing.exists() else ():
            _, controller, path = line.split(":", 2)
            if files := VERSIONS.get(controller):
                own, top = Path(path.lstrip("/")), self._root / "sys/fs/cgroup" / files.folder
                groups += [(top / each, files) for each in (own, *own.parents)]
        return groups
