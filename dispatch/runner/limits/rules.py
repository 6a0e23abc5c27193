"""Decides which sandbox is to be stopped, and words why. Pure. Sizes are in bytes."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from dispatch.runner.spec import EnvironmentSpec, Failure

T = TypeVar("T")
MB = 1 << 20
LEAST_MEMORY_RESERVE, MOST_MEMORY_RESERVE = 64 * MB, 1024 * MB
MOST_DISK_RESERVE = 512 * MB
ROOM_TO_CLEAN_UP = 5 * MB
LESS_MEMORY = "Use less at once: fewer parallel jobs, smaller inputs, and no large files in $TMPDIR."


class Memory(NamedTuple):
    total: int
    available: int

    @property
    def reserve(self) -> int:
        return min(max(self.total // 20, LEAST_MEMORY_RESERVE), MOST_MEMORY_RESERVE)

    @property
    def is_short(self) -> bool:
        return self.available < self.reserve


class Held(NamedTuple):
    """What a sandbox's processes hold."""

    memory: int
    """With `temporary`."""
    temporary: int
    """Files in its temporary folders, where those are in memory."""
    processes: int
    """With their threads, as the kernel's own limits count."""


def disk_reserve(min_free_mb: int) -> int:
    """Below `min_free_disk_mb`, so that new Runs wait before a live one is stopped."""
    return min(min_free_mb * MB // 2, MOST_DISK_RESERVE)


def over_caps(held: Held, caps: EnvironmentSpec, machine: Memory) -> Failure | None:
    if held.processes > caps.max_processes:
        return _over(
            f"The Run had {held.processes:,} processes and threads, and `max_processes` is"
            f" {caps.max_processes:,}. Start fewer at once, and end those that are no longer needed."
        )
    if caps.memory_mb and held.memory > caps.memory_mb * MB:
        return _over(
            f"The Run held {_mb(held.memory)} of memory, and `memory_mb` is {caps.memory_mb:,}. {LESS_MEMORY}"
        )
    if held.temporary > machine.total // 2:
        return _over(
            f"The Run's temporary folders held {_mb(held.temporary)}, over half of the Machine's memory."
            " Keep large files in $HOME, which is on disk."
        )
    return None


def over_disk(used: int, at_start: int, disk_mb: int) -> Failure | None:
    """A checkout that is over the cap already may grow a little, so that its agent can clean it up."""
    cap = disk_mb * MB
    if used <= (cap if at_start <= cap else at_start + max(cap // 10, ROOM_TO_CLEAN_UP)):
        return None
    return _over(
        f"The Run's checkout and home held {_mb(used)}, and `disk_mb` is {disk_mb:,}."
        " First delete the large files that are not needed."
    )


def holder_of_most(amounts: Mapping[T, int], reserve: int) -> T | None:
    """None where even that one holds so little that ending it would not help."""
    most = max(amounts, key=amounts.__getitem__, default=None)
    return most if most is not None and amounts[most] >= reserve // 4 else None


def short_of_memory(held: int) -> Failure:
    text = f"The Machine ran short of memory, and this Run held the most: {_mb(held)}. {LESS_MEMORY}"
    return Failure(code="memory_short", message=text)


def short_of_disk(used: int) -> Failure:
    text = (
        f"The Machine ran short of disk, and this Run held the most: {_mb(used)}."
        " The next attempt has its saved work, in a new checkout. Write less to disk."
    )
    return Failure(code="disk_short", message=text)


def _over(message: str) -> Failure:
    return Failure(code="over_limit", message=message)


def _mb(size: int) -> str:
    return f"{-(-size // MB):,} MB"
