"""A Machine's Environments: each prepared once, kept while a checkout is on it, and else up to a cap."""

import asyncio
import os
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ValidationError

from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.folders import Scratch
from dispatch.runner.git.checkouts import Template
from dispatch.runner.machine import Report
from dispatch.runner.spec import RunEvent
from dispatch.runner.workspace import SetupRecord
from frontier.clock import Clock

RECORD = "environment.json"
RETRY_AFTER = 600
"""Seconds for which a found `setup` that failed is not tried again, unless the settings change."""
KEPT_FOR_A_PROJECT = 2
"""A base that has moved on seldom comes back, so older Environments go even under the cap."""


class EnvironmentRecord(BaseModel):
    installed: SetupRecord
    commit: str
    settings: str
    """A digest. A `setup` that failed is tried again when it changes."""
    prepared_at: float
    patched: tuple[str, ...] = ()
    """The tracked files that `setup` changed or deleted."""
    size: int = 0
    shared_files: int = 0
    private_files: int = 0
    renewals: int = 0
    """How many Environments in a row have handed their download caches on to this one."""


@dataclass(frozen=True)
class Environment:
    folder: Path
    record: EnvironmentRecord

    @property
    def name(self) -> str:
        return f"{self.folder.parent.name}/{self.folder.name}"

    @property
    def shared(self) -> Path:
        return self.folder / "shared"

    def template(self, overlay: bool) -> Template:
        private = self.folder / "private"
        if not private.exists():
            return Template()
        if overlay:
            return Template((private,), self.record.private_files)
        return Template((private, self.shared), self.record.private_files + self.record.shared_files)

    def last_used(self) -> int:
        return self.folder.stat().st_mtime_ns


Prepare = Callable[[Path, Report], Awaitable[EnvironmentRecord]]
"""Fills an empty folder with an Environment's layers."""


@dataclass
class _UnderWay:
    """A preparation, which goes on for as long as anyone waits for it."""

    task: asyncio.Task[Environment] = field(init=False)
    events: list[RunEvent] = field(default_factory=list)
    waiting: dict[object, Report] = field(default_factory=dict)

    def report(self, event: RunEvent) -> None:
        self.events.append(event)
        for report in self.waiting.values():
            report(event)


class EnvironmentCache:
    def __init__(self, root: Path, scratch: Scratch, clock: Clock) -> None:
        self.root = root
        self._scratch = scratch
        self._clock = clock
        self._known = {each.name: each for each in self._read()}
        self._under_way: dict[tuple[int, str], _UnderWay] = {}
        self._held: Counter[str] = Counter()

    def _read(self) -> Iterator[Environment]:
        for file in self.root.glob(f"*/*/{RECORD}"):
            with suppress(ValidationError):
                yield Environment(file.parent, EnvironmentRecord.model_validate_json(file.read_bytes()))

    def named(self, name: str | None) -> Environment | None:
        found = self._known.get(name or "")
        if found and not (found.folder / RECORD).exists():  # the operator has cleared the cache
            del self._known[found.name]
            return None
        return found

    def of(self, project_id: int) -> list[Environment]:
        """Newest first."""
        own = (self.named(name) for name in list(self._known) if name.startswith(f"{project_id}/"))
        return sorted(filter(None, own), key=lambda each: -each.record.prepared_at)

    def current(self, project_id: int, recipe: Recipe) -> Environment | None:
        for each in self.of(project_id):
            record = each.record
            is_due = record.installed.failure and (
                self._clock.now() > record.prepared_at + RETRY_AFTER
                or record.settings != recipe.settings_digest
            )
            if record.installed.key == recipe.key and not is_due:
                return each
        return None

    async def obtain(
        self, project_id: int, recipe: Recipe, prepare: Prepare, report: Report, *, retry: bool
    ) -> Environment:
        """The recipe's Environment. Whoever must wait for it hears all that its preparation says.

        With `retry`, one whose `setup` failed is prepared again at once.
        """
        if (found := self.current(project_id, recipe)) and not (retry and found.record.installed.failure):
            os.utime(found.folder)
            return found
        key, me = (project_id, recipe.key), object()
        if not (under_way := self._under_way.get(key)):
            under_way = self._under_way[key] = _UnderWay()
            under_way.task = asyncio.create_task(self._prepare(project_id, prepare, under_way.report))
        for event in under_way.events:
            report(event)
        under_way.waiting[me] = report
        try:
            return await asyncio.shield(under_way.task)
        finally:
            del under_way.waiting[me]
            if not under_way.waiting:
                del self._under_way[key]
                if under_way.task.cancel():
                    await asyncio.wait([under_way.task])

    async def _prepare(self, project_id: int, prepare: Prepare, report: Report) -> Environment:
        """It gets its place in one step, when it is whole, and under a name that no other ever has."""
        draft = self._scratch.new_folder()
        try:
            record = await prepare(draft, report)
            (draft / RECORD).write_text(record.model_dump_json(), encoding="utf-8")
            folder = self.root / str(project_id) / uuid.uuid4().hex[:12]
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            environment = Environment(draft.rename(folder), record)
        finally:
            self._scratch.discard(draft)
        self._known[environment.name] = environment
        return environment

    @contextmanager
    def holding(self, environment: Environment) -> Iterator[Environment]:
        """Keeps it from being evicted."""
        self._held[environment.name] += 1
        try:
            yield environment
        finally:
            self._held -= Counter([environment.name])

    def evict(self, find_pinned: Callable[[], Collection[str]], room: int, copies: int) -> list[Path]:
        """Delete, oldest use first, until those that no checkout is on fit in `room` bytes.

        Each counts `copies` times. Returns the folders of those that went.
        """
        if not any(self._surplus((), room, copies)):
            return []
        surplus = list(self._surplus(find_pinned(), room, copies))
        for each in surplus:
            del self._known[each.name]
            self._scratch.discard(each.folder)
        return [each.folder for each in surplus]

    def _surplus(self, pinned: Collection[str], room: int, copies: int) -> Iterator[Environment]:
        ranks: Counter[Path] = Counter()
        renewing = {self.root / str(project_id) for project_id, _ in self._under_way}
        present = filter(None, map(self.named, list(self._known)))
        for each in sorted(present, key=Environment.last_used, reverse=True):
            project = each.folder.parent
            ranks[project] += 1
            if each.name in pinned or each.name in self._held or project in renewing:
                continue
            is_recent = ranks[project] <= KEPT_FOR_A_PROJECT
            room -= each.record.size * copies if is_recent else 0
            if room < 0 or not is_recent:
                yield each
