"""Each Run's events, as a file of JSON lines."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from dispatch.runner.spec import RunEvent
from dispatch.signals import Changes

CAP = 8 * 2**20
CAPPED = RunEvent(kind="step", text=f"The transcript reached its cap of {CAP // 2**20} MB; the Run goes on.")
CHUNK = 2**20


class Transcripts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._folder.mkdir(exist_ok=True)
        self.changes = Changes()

    def append(self, run: str, event: RunEvent) -> None:
        # A full disk costs lines of the transcript, not the Run.
        with suppress(OSError), self._path(run).open("ab") as file:
            if (size := file.tell()) < CAP:
                size += file.write(_line(event))
                if size >= CAP:
                    file.write(_line(CAPPED))
        self.changes.touch()

    async def read(self, run: str, offset: int = 0) -> tuple[list[RunEvent], int]:
        """Some of the events from a byte offset on, and the offset that follows them."""
        return await asyncio.to_thread(self._read, run, offset)

    def size(self, run: str) -> int:
        try:
            return self._path(run).stat().st_size
        except FileNotFoundError:
            return 0

    def delete(self, run: str) -> None:
        self._path(run).unlink(missing_ok=True)

    def _read(self, run: str, offset: int) -> tuple[list[RunEvent], int]:
        events = []
        with suppress(FileNotFoundError), self._path(run).open("rb") as file:
            file.seek(offset)
            for line in file.readlines(CHUNK):
                if line.endswith(b"\n"):
                    offset += len(line)
                    with suppress(ValueError):  # cut short by a crash
                        events.append(RunEvent.model_validate_json(line))
        return list(_with_output_joined(events)), offset

    def _path(self, run: str) -> Path:
        return self._folder / f"{run}.jsonl"


def _with_output_joined(events: Iterable[RunEvent]) -> Iterator[RunEvent]:
    """A command's output is stored as it comes, which may be a letter at a time."""
    for kind, group in groupby(events, lambda event: event.kind):
        if kind == "output":
            yield RunEvent(kind=kind, text="".join(event.text for event in group))
        else:
            yield from group


def _line(event: RunEvent) -> bytes:
    return event.model_dump_json(exclude_defaults=True).encode() + b"\n"
