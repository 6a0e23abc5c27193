"""Follows each Project's default branch and base, so that its settings and its code are here before a Run."""

from collections.abc import Callable, Collection
from contextlib import suppress

from dispatch.origin import remote_of
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.settings import Settings
from frontier.background import Background, Coalescer
from frontier.github import branches
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError
from frontier.github.repository import ETagCache, Repository
from frontier.reports import Project
from frontier.rules.refs import Ref
from frontier.service import Frontier

POLL_EVERY = 60
POLLED_AT_ONCE = 20
"""GitHub counts even a 304 against a minute's requests, so further Projects take turns."""


class ProjectUpkeep:
    def __init__(
        self,
        frontier: Frontier,
        settings: Callable[[], Settings],
        files: RepositoryFiles,
        mirrors: GitMirrors,
        background: Background,
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._files = files
        self._mirrors = mirrors
        self._clock = background.clock
        self._etags = ETagCache()
        self._looking = Coalescer(background, "look at the branches of", self._look)
        self._approved: dict[str, set[int]] = {}
        """By Project, the open Issues that are approved."""
        self._looked_at: dict[str, float] = {}
        self._default_heads: dict[int, str | None] = {}
        self._base_heads: dict[int, str | None] = {}
        self.base_listeners: list[Callable[[str], None]] = []
        """Each is called with a Project whose base has moved."""

    def pushed(self, name: str, branch: str) -> None:
        project = self._frontier.projects().get(name)
        if project and branch in (project.default_branch, self._settings().project(name).base):
            self._looking.poke(name)

    def statuses_changed(self, refs: Collection[Ref]) -> None:
        for ref in refs:
            issue, numbers = self._frontier.issue_status(ref), self._approved.setdefault(ref.project, set())
            (numbers.add if issue and issue.open and issue.approval else numbers.discard)(ref.number)

    def review(self) -> None:
        """Look for pushes that no webhook told of, where they matter."""
        now, watched = self._clock.now(), self._frontier.projects()
        wanted = {name for name, numbers in self._approved.items() if numbers} | self._files.broken().keys()
        last = {name: self._looked_at.get(name, 0) for name in wanted & watched.keys()}
        if sum(at > now - POLL_EVERY for at in last.values()) < POLLED_AT_ONCE:
            for name in sorted(last, key=last.__getitem__)[:POLLED_AT_ONCE]:
                if last[name] <= now - POLL_EVERY:
                    self._looked_at[name] = now
                    self._looking.poke(name)

    async def _look(self, name: str) -> None:
        with suppress(GitError, GitHubError):
            if (project := self._frontier.projects().get(name)) and not project.fault:
                await self._follow(project)

    async def _follow(self, project: Project) -> None:
        name = project.name
        repo = Repository(self._frontier.github, self._etags, name, urgency=Urgency.SWEEP)
        head = await branches.tip(repo, project.default_branch)
        if head != self._default_heads.get(project.id):
            await self._files.refresh(name, Urgency.SWEEP)
            self._default_heads[project.id] = head
        if base := self._settings().project(name).base:
            head = await branches.tip(repo, base)
        if head != self._base_heads.get(project.id):
            self._base_heads[project.id] = head
            for listener in self.base_listeners:
                listener(name)
            if (mirror := self._mirrors.of(project.id)).url:
                await mirror.fetch(await remote_of(self._frontier, name))
