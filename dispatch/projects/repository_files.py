"""Each Project's `.github/hostler.toml`: its last good keys, and what is wrong with it as it stands."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import structlog

from dispatch.live_settings import LiveSettings
from dispatch.refusal import Refusal
from dispatch.settings import Config, ProjectSettings
from dispatch.store.facts import FactStore
from frontier.github import contents
from frontier.github.budget import Urgency
from frontier.github.repository import ETagCache, Repository
from frontier.reports import SETTINGS_FILE
from frontier.rules.markdown import fenced
from frontier.rules.refs import Ref
from frontier.service import Frontier
from frontier.wording import shortened

log = structlog.get_logger()
KIND = "repository file"
MOST_BYTES = 64 * 1024
ERROR_LENGTH = 500


@dataclass(frozen=True)
class RepositoryFile:
    blob: str | None = None
    """The object id of the version that was last read. None if there is no file."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Those of the last good version."""
    error: str | None = None
    announced: bool = False
    """An Issue has been told of the error."""

    @property
    def consequence(self) -> str:
        return "its last good version is in use" if self.keys else "no new work starts until it is mended"


async def read_file(repo: Repository, config: Config, known: RepositoryFile) -> RepositoryFile:
    """The file as it now stands. A broken one keeps the keys that were known. Raises GitHubError."""
    blob = await contents.find(repo, SETTINGS_FILE)
    if blob is None:
        return RepositoryFile()
    if blob.id == known.blob:
        return known
    if blob.size is None or blob.size > MOST_BYTES:
        return RepositoryFile(blob.id, known.keys, f"{SETTINGS_FILE} must be a file of at most 64 kB")
    try:
        return RepositoryFile(blob.id, config.parse_repository_file(await contents.read(repo, blob)))
    except Refusal as refusal:
        return RepositoryFile(blob.id, known.keys, shortened(refusal.message, ERROR_LENGTH))


class RepositoryFiles:
    def __init__(self, facts: FactStore, frontier: Frontier, settings: LiveSettings) -> None:
        self._facts = facts
        self._frontier = frontier
        self._settings = settings
        self._files = {int(key): RepositoryFile(**value) for key, value in facts.all(KIND).items()}
        """By Project id."""
        self._reading: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.listeners: list[Callable[[str], None]] = []
        """Each is called with a Project whose file has changed."""
        self._apply(self._files)

    def of(self, name: str) -> RepositoryFile:
        project = self._frontier.projects().get(name)
        return (project and self._files.get(project.id)) or RepositoryFile()

    def broken(self) -> dict[str, RepositoryFile]:
        """By Project."""
        if not (ids := {key for key, file in self._files.items() if file.error}):
            return {}
        return {
            name: self._files[each.id] for name, each in self._frontier.projects().items() if each.id in ids
        }

    async def refresh(self, name: str, urgency: Urgency) -> None:
        """Raises GitHubError. One read at a time, so that an older answer never replaces a newer."""
        if not (project := self._frontier.projects().get(name)):
            return
        async with self._reading[project.id]:
            repo, known = Repository(self._frontier.github, ETagCache(), name, urgency=urgency), self.of(name)
            file = await self._frontier.guarded(name, read_file(repo, self._settings.config, known))
            if file.blob == known.blob:
                return
            self._store(project.id, file)
            self._apply({project.id: file})
        log.info("repository's settings changed", project=name, error=file.error)
        for listener in self.listeners:
            listener(name)

    def require_usable(self, ref: Ref) -> None:
        """Raises a Refusal if the file is broken and has no good version, since it may name another base."""
        if (file := self.of(ref.project)).error and not file.keys:
            self.announce_if_broken(ref)
            raise Refusal("broken_settings", f"{file.error}; a writer can mend that file, or delete it")

    def announce_if_broken(self, ref: Ref) -> None:
        """On one Issue for each broken version."""
        if (file := self.of(ref.project)).error and not file.announced:
            text = (
                f"This repository's settings file is broken, so {file.consequence}.\n\n{fenced(file.error)}"
            )
            with self._facts.transaction():
                self._frontier.announce(ref, f"settings-{file.blob}", text)
                self._store(self._frontier.projects()[ref.project].id, replace(file, announced=True))

    def _store(self, project_id: int, file: RepositoryFile) -> None:
        self._facts.put(KIND, str(project_id), asdict(file))
        self._files[project_id] = file

    def _apply(self, files: dict[int, RepositoryFile]) -> None:
        self._settings.overlay(
            {key: ProjectSettings.model_validate(file.keys) for key, file in files.items()}
        )
