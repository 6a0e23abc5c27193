"""Decides when to read what: at once on a webhook, in the fast poll, each sweep, and in the hourly audit."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from frontier.audit import Audit
from frontier.background import Background, Coalescer
from frontier.cache import IssueCache
from frontier.comments import Comments
from frontier.discovery import Discovery
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError, RateLimited
from frontier.hints import Hint
from frontier.polling import Poller
from frontier.projects import Projects
from frontier.reader import Reader
from frontier.refresh import RefreshBatcher, finished
from frontier.rules.refs import Ref
from frontier.sweep import Sweeper


class Reconciler:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        refresher: RefreshBatcher,
        reader: Reader,
        comments: Comments,
        discovery: Discovery,
        sweeper: Sweeper,
        background: Background,
        after_sweep: Callable[[str], None],
        has_webhook: Callable[[], bool],
    ) -> None:
        self._projects = projects
        self._cache = cache
        self._reader = reader
        self._comments = comments
        self._discovery = discovery
        self._sweeper = sweeper
        self._background = background
        self._after_sweep = after_sweep
        self._audit = Audit(projects, cache, reader, background.clock)
        self._discoveries: Coalescer[str] = Coalescer(background, "discover", self._discover)
        self._sweeps: Coalescer[str] = Coalescer(background, "sweep", self._sweep_or_poll)
        self._audits: Coalescer[str] = Coalescer(background, "audit", self._run_audit)
        self._follow_ups: Coalescer[str] = Coalescer(background, "follow up", self._follow_up)
        self._outside_polls: Coalescer[str] = Coalescer(background, "poll outside", self._poll_outside)
        self.poller = Poller(projects, cache, background, has_webhook, self._poke_poll)
        self._sweep_due: set[str] = set()
        self._sweeping: dict[str, asyncio.Task[None]] = {}
        self._unexplored: dict[str, set[Ref]] = {}
        self._refresher = refresher

    def tick(self) -> list[asyncio.Task[None]]:
        """No Project waits for another, nor for the list of them."""
        self.poller.start()
        sweeps = [self._poke(project) for project in self._projects.watches]
        return [*sweeps, self._discoveries.poke("projects"), self._outside_polls.poke("unwatched blockers")]

    async def sweep(self) -> None:
        await finished(self.tick())
        await finished(self._sweeping.values())  # of the Projects that were only just found

    async def sweep_one(self, project: str) -> None:
        await finished([self._poke(project)])

    async def first_read(self, project: str) -> None:
        """Wait for the sweep that is under way, or else for a new one."""
        task = self._sweeping.get(project)
        await finished([task if task and not task.done() else self._poke(project)])

    def explore(self, refs: Iterable[Ref]) -> None:
        for ref in refs:
            if ref not in self._cache.graph.undecided and self._audit.leads_further(ref):
                self._unexplored.setdefault(ref.project, set()).add(ref)
                self._follow_ups.poke(ref.project)

    async def look(self, hint: Hint) -> None:
        project = hint.project.lower()
        stranger = project not in self._projects.watches
        if hint.kind == "projects" or (stranger and project.partition("/")[0] in self._owners()):
            await finished([self._discoveries.poke("projects")])
        watch, ref = self._projects.watched(project), Ref(project, hint.number)
        if not watch or watch.absent or hint.kind == "projects":
            return
        if hint.kind == "issue":
            await self._refresher.at(watch, {ref: True})
        elif hint.kind == "pull":
            await self._refresher.at(watch, self._cache.touched_by_pull(ref))
        elif hint.kind == "comment":
            # A command must find the Issue as its author saw it.
            await self._refresher.at(watch, {ref: True} if self._cache.details(ref) else {})
            with suppress(GitHubError):
                await self._projects.guarded(project, self._comments.catch_up(watch, Urgency.PICK))
        if self._projects.fault(watch.name):
            self._poke(watch.name)

    def _owners(self) -> tuple[str, ...]:
        return self._projects.settings().github.owners

    def _poke(self, project: str) -> asyncio.Task[None]:
        self._sweep_due.add(project)
        self._sweeping[project] = task = self._sweeps.poke(project)
        return task

    def _poke_poll(self, project: str) -> None:
        # Polls of a slow Project must not queue up, or whoever waits for its sweep would wait for ever.
        if not self._sweeps.is_busy(project):
            self._sweeps.poke(project)

    async def _sweep_or_poll(self, project: str) -> None:
        """Both move the Project's cursor, so they take turns."""
        if project in self._sweep_due:
            self._sweep_due.remove(project)
            await self._sweep(project)
        elif watch := self._projects.watched(project):
            try:
                await self._sweeper.poll(watch)
            except GitHubError:
                self.poller.pause(watch)

    async def _discover(self, _: str) -> None:
        for watch in await self._discovery.run():
            self._poke(watch.name)
        self._sweeping = {project: task for project, task in self._sweeping.items() if not task.done()}

    async def _sweep(self, project: str) -> None:
        watch = self._projects.watches.get(project)
        if not watch or watch.absent:
            return
        try:
            if not watch.released:
                await self._sweeper.sweep(watch)
        except GitHubError as error:
            # What is left of a limit is kept for picks and writes, so those go on.
            if not (isinstance(error, RateLimited) and watch.synced):
                self._projects.failed(project, error)
                return
        else:
            self._projects.recovered(project)
        self._after_sweep(project)
        if self._projects.watched(project):
            if self._loose_ends(project):
                self._follow_ups.poke(project)
            if self._audit.is_due(watch):
                self._audits.poke(project)

    def _loose_ends(self, project: str) -> bool:
        unsure = (*self._cache.unreachable, *self._cache.graph.undecided)
        return project in self._unexplored or any(ref.project == project for ref in unsure)

    async def _follow_up(self, project: str) -> None:
        """Apart from the sweep, since it may wait for other repositories."""
        with suppress(GitHubError):
            await self._retry_unreachable(lambda other: other == project)
            undecided = [ref for ref in self._cache.graph.undecided if ref.project == project]
            await self._reader.complete(undecided, Urgency.SWEEP)
            await self._audit.explore(self._unexplored.pop(project, set()))

    async def _poll_outside(self, _: str) -> None:
        with suppress(GitHubError):
            await self._retry_unreachable(lambda project: not self._projects.watched(project))
            await self._audit.poll_outside()

    async def _retry_unreachable(self, is_here: Callable[[str], bool]) -> None:
        wanted = {ref: True for ref in self._cache.unreachable if is_here(ref.project)}
        await self._reader.complete((await self._reader.insist(wanted, Urgency.SWEEP))[0], Urgency.SWEEP)

    async def _run_audit(self, project: str) -> None:
        if (watch := self._projects.watched(project)) and self._audit.is_due(watch):
            with suppress(GitHubError):
                await self._projects.guarded(project, self._audit.run(watch))
