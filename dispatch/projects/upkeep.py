"""Follows each Project's default branch and base, to have its settings and its Environment before a Run."""

import heapq
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import Any

from dispatch.origin import remote_of
from dispatch.projects.renewals import Renewals
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.settings import Settings
from dispatch.store.facts import FactStore
from frontier.background import Background, Coalescer
from frontier.github import branches
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError
from frontier.github.repository import ETagCache, Repository
from frontier.reports import Project
from frontier.rules.refs import Ref
from frontier.service import Frontier

KIND = "branches seen"
RENEW_AFTER = 2
"""Seconds after an approval or a push, so that a Run which starts at once has the Machine to itself."""
MOST_RENEWED = 20
"""Projects whose Environments are prepared ahead, first by priority. Others are prepared by their Runs."""
LOOK_EVERY = 60
LOOKS_AT_ONCE = 20
"""Further Projects take turns, so that a minute's requests are left for work."""


class ProjectUpkeep:
    def __init__(
        self,
        facts: FactStore,
        frontier: Frontier,
        settings: Callable[[], Settings],
        files: RepositoryFiles,
        mirrors: GitMirrors,
        renewals: Renewals,
        background: Background,
        is_suspended: Callable[[], bool],
    ) -> None:
        self._facts = facts
        self._frontier = frontier
        self._settings = settings
        self._files = files
        self._mirrors = mirrors
        self._renewals = renewals
        self._background = background
        self._is_suspended = is_suspended
        self._etags = ETagCache()
        self._looking = Coalescer(background, "look at the branches of", self._look)
        self._fetching = Coalescer(background, "fetch", self._fetch)
        self._approved: dict[str, set[int]] = {}
        """By Project, the open Issues that are approved."""
        self._looked_at: dict[str, float] = {}
        self._seen = {int(key): mark for key, mark in facts.all(KIND).items()}
        """By Project id, its `_mark` at the last look that succeeded."""
        self._default_heads: dict[int, str | None] = {}
        self._base_heads: dict[int, str | None] = {}
        self.base_listeners: list[Callable[[str], None]] = []
        """Each is called with a Project whose base has moved."""

    def pushed(self, name: str, branch: str) -> None:
        if not (project := self._frontier.projects().get(name)):
            return
        base = self._settings().project(name).base_or(project.default_branch)
        if branch == base and self._mirrors.of(project.id).url:
            self._fetching.poke(name)
        if branch in (base, project.default_branch):
            self._looking.poke(name)

    def statuses_changed(self, refs: Collection[Ref]) -> None:
        for ref in refs:
            issue, numbers = self._frontier.issue_status(ref), self._approved.setdefault(ref.project, set())
            if not (issue and issue.open and issue.approval):
                numbers.discard(ref.number)
                continue
            if not numbers:
                self._look_soon(ref.project)
            numbers.add(ref.number)

    def settings_changed(self, before: Settings) -> None:
        for name in self._renewed():
            if before.project(name) != self._settings().project(name):
                self._look_soon(name)

    def review(self) -> None:
        """Look at the pushes that no webhook told of, where they matter. With none, GitHub is not asked."""
        now, watched, renewed = self._background.clock.now(), self._frontier.projects(), self._renewed()
        wanted = {name for name, numbers in self._approved.items() if numbers} | self._files.broken().keys()
        last = {name: self._looked_at.get(name, 0) for name in wanted & watched.keys()}
        due = []
        for project in map(watched.__getitem__, last):
            mark = self._mark(project, self._frontier.pushed_at(project))
            if mark["pushed_at"] is None:
                continue
            if mark != self._seen.get(project.id) or (
                project.name in renewed and project.id not in self._base_heads
            ):
                due.append(project.name)
            elif project.name in renewed and (head := self._base_heads[project.id]):
                self._renewals.renew(project.name, head)  # a Machine may have come, or a Suspend ended
        room = LOOKS_AT_ONCE - sum(at > now - LOOK_EVERY for at in last.values())
        for name in heapq.nsmallest(room, due, last.__getitem__):
            if last[name] <= now - LOOK_EVERY:
                self._looked_at[name] = now
                self._looking.poke(name)

    async def follow(self, project: Project, urgency: Urgency) -> str | None:
        """Bring its settings up to date. Returns the head of its base. Raises GitHubError."""
        name = project.name
        repo = Repository(self._frontier.github, self._etags, name, urgency=urgency)
        head = await branches.tip(repo, project.default_branch)
        if head != self._default_heads.get(project.id):
            await self._files.refresh(name, urgency)
            self._default_heads[project.id] = head
        base = self._settings().project(name).base
        head = await branches.tip(repo, base) if base else head
        # `setup` may be given secrets, so it must never meet the head of what has just ceased to be the base.
        return head if base == self._settings().project(name).base else await self.follow(project, urgency)

    def _mark(self, project: Project, pushed_at: float | None) -> dict[str, Any]:
        """Differs whenever its default branch or its base may be another commit."""
        base = self._settings().project(project.name).base
        return {"pushed_at": pushed_at, "default_branch": project.default_branch, "base": base}

    def _note_seen(self, project: Project, pushed_at: float | None) -> None:
        if (mark := self._mark(project, pushed_at)) != self._seen.get(project.id):
            self._seen[project.id] = mark
            self._facts.put(KIND, str(project.id), mark)

    def _look_soon(self, name: str) -> None:
        self._background.later(("upkeep", name), RENEW_AFTER, partial(self._look_if_renewed, name))

    def _look_if_renewed(self, name: str) -> None:
        if name in self._renewed():
            self._looking.poke(name)

    def _renewed(self) -> list[str]:
        if self._is_suspended():
            return []
        settings, watched = self._settings().project, self._frontier.projects()
        busy = (name for name, numbers in self._approved.items() if numbers and name in watched)
        active = (name for name in busy if settings(name).active)
        return heapq.nsmallest(MOST_RENEWED, active, lambda name: settings(name).priority)

    async def _fetch(self, name: str) -> None:
        """Ahead of need, so that the next Run finds its base in the mirror."""
        with suppress(GitError, GitHubError):
            if project := self._frontier.projects().get(name):
                await self._mirrors.of(project.id).fetch(await remote_of(self._frontier, name))

    async def _look(self, name: str) -> None:
        if not (project := self._frontier.projects().get(name)) or project.fault:
            return
        pushed_at = self._frontier.pushed_at(project)
        with suppress(GitHubError):
            head = await self.follow(project, Urgency.SWEEP)
            self._note_seen(project, pushed_at)
            earlier, self._base_heads[project.id] = self._base_heads.get(project.id), head
            if head != earlier:
                for listener in self.base_listeners:
                    listener(name)
            if earlier not in (None, head):
                self._look_soon(name)
            elif head and name in self._renewed():
                self._renewals.renew(name, head)
