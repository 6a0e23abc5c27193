"""What every part of Dispatch works with."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.machine import Machine
from dispatch.runner.secrets import Secrets
from dispatch.settings import Config, Settings
from dispatch.store.database import Database
from dispatch.store.records import Fact
from frontier.background import Background
from frontier.service import Frontier


class Changes:
    """Lets pages and log followers wait for the next change."""

    def __init__(self) -> None:
        self.version = 0
        self._next = asyncio.Event()

    def touch(self) -> None:
        self.version += 1
        self._next.set()
        self._next.clear()

    async def after(self, version: int) -> int:
        if self.version == version:
            await self._next.wait()
        return self.version


@dataclass
class Core:
    config: Config
    db: Database
    background: Background
    frontier: Frontier
    mirrors: GitMirrors
    secrets: Secrets
    rearm: Callable[[], None]
    """Ask for a pass. Every re-arm takes this path."""
    machines: dict[str, Machine] = field(default_factory=dict)
    changes: Changes = field(default_factory=Changes)

    def __post_init__(self) -> None:
        self.renames = {old: str(fact["to"]) for old, fact in self.facts("rename").items()}
        self._read: Settings | None = None

    @property
    def settings(self) -> Settings:
        """The same object until the config or a Project's name changes."""
        if self._read is not self.config.settings:
            self._read = self.config.settings
            self._settings = self._read.after_renames(self.renames)
        return self._settings

    def rename(self, old: str, new: str) -> None:
        self.db.rename_project(old, new)
        self.forget("rename", new)
        self.renames.pop(new, None)
        for former in [old, *(name for name, latest in self.renames.items() if latest == old)]:
            self.renames[former] = new
            self.remember("rename", former, {"to": new})
        self._read = None

    def now(self) -> float:
        return self.background.clock.now()

    def rearm_at(self, name: object, when: float) -> None:
        self.background.later(("rearm", name), when - self.now(), self.rearm)

    def facts(self, kind: str) -> dict[str, dict[str, Any]]:
        return {fact.name: fact.value for fact in self.db.find(Fact, kind=kind)}

    def knows(self, kind: str, name: str) -> bool:
        return self.recall(kind, name) is not None

    def recall(self, kind: str, name: str) -> dict[str, Any] | None:
        fact = self.db.first(Fact, kind=kind, name=name)
        return fact.value if fact else None

    def remember(self, kind: str, name: str, value: dict[str, Any] | None = None) -> None:
        self.db.save(Fact(kind=kind, name=name, value=value or {}, at=self.now()))

    def forget(self, kind: str, name: str) -> None:
        self.db.delete(Fact, kind=kind, name=name)
