"""The Frontier's public interface, and the wiring of its parts."""

import asyncio
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal, TypeVar

from frontier.background import Background, Coalescer
from frontier.cache import LINGER, IssueCache
from frontier.check import PreselectionCheck
from frontier.comments import Comments
from frontier.discovery import Discovery
from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.errors import GitHubError, NotFound, Unavailable
from frontier.github.lag import find_created
from frontier.hints import Hint
from frontier.ingest import IssueIngest
from frontier.plan_cache import PlanCache
from frontier.plan_survey import PlanSurvey
from frontier.projects import Projects
from frontier.publish.comments import CommentPublisher
from frontier.publish.labels import LabelPublisher
from frontier.reader import Reader
from frontier.reconciler import Reconciler
from frontier.refresh import STUCK_AFTER, RefreshBatcher, finished
from frontier.reports import Brief, Comment, Listener, Project
from frontier.rules import status
from frontier.rules.graph import DependencyGraph
from frontier.rules.issue import Fate
from frontier.rules.issue_status import IssueStatus, State, Why
from frontier.rules.labels import LEVELS, NONE, OF_LEVEL, Label
from frontier.rules.levels import Level
from frontier.rules.readiness import FINISHED
from frontier.rules.refs import Ref
from frontier.settings import FrontierSettings
from frontier.storage import Storage
from frontier.sweep import Sweeper, affordable_interval
from frontier.writers import Writers

T = TypeVar("T")


class Frontier:
    def __init__(
        self,
        github: GitHub,
        storage: Storage,
        background: Background,
        settings: Callable[[], FrontierSettings],
        sweep_every: Callable[[], float],
        listener: Listener,
        has_webhook: Callable[[], bool],
    ) -> None:
        self.github = github
        self._storage = storage
        self._background = background
        self._sweep_every = sweep_every
        self._listener = listener
        self.judged_listeners: list[Callable[[Collection[Ref]], None]] = []
        """Each is called with the Issues that have changed in any way, and those that rest on them."""
        self._opening = asyncio.Lock()
        clock = background.clock
        projects = self._projects = Projects(
            github, storage, settings, listener.projects_changed, listener.branches_for
        )
        cache = self._cache = IssueCache(storage, projects, clock, self._judged)
        ingest = self._ingest = IssueIngest(cache)
        writers = self._writers = Writers(projects, clock)
        publisher = self._publisher = CommentPublisher(projects, cache, storage, background)
        reader = self._reader = Reader(projects, cache, ingest, writers, publisher, clock)
        self._labels = LabelPublisher(projects, cache, ingest, publisher, background)
        refresher = RefreshBatcher(ingest, reader, background)
        self._check = PreselectionCheck(projects, cache, reader, writers, refresher, background)
        self.plans = PlanCache(cache, reader, publisher, PlanSurvey(projects, cache, reader, writers), clock)
        self._finished_plans: Coalescer[Ref] = Coalescer(background, "finish plan", self._hand_over)
        self._discovery = Discovery(projects, cache, publisher, storage, clock)
        self.listed_listeners = self._discovery.listeners
        """Each is called after the App's repositories were listed, as they are at each sweep."""
        comments = Comments(projects, writers, listener, clock)
        sweeper = Sweeper(projects, cache, ingest, reader, comments, listener, clock)
        self._reconciler = Reconciler(
            projects,
            cache,
            refresher,
            reader,
            comments,
            self._discovery,
            sweeper,
            background,
            self._swept,
            has_webhook,
        )
        self.poll_guests = self._reconciler.poller.guests
        """With no webhook, each shares the rounds of polls and their limit."""

    def start(self) -> None:
        """Never waits for GitHub."""
        self._projects.watches.update({watch.name: watch for watch in self._storage.watches()})
        self._discovery.done = bool(self._projects.watches)
        self._projects.changed()
        self._publisher.load()
        self._cache.load()
        self._publisher.resume()
        self._reconciler.tick()
        self._background.every("sweep", self.interval, self._reconciler.tick)
        self._background.every("tidy the cache", lambda: LINGER, self._tidy)

    async def look(self, hint: Hint) -> None:
        """Returns when the hint is handled. What GitHub fails to answer is left to the next sweep."""
        await self._reconciler.look(hint)

    async def sweep(self) -> None:
        await self._reconciler.sweep()

    def interval(self) -> float:
        """The seconds from one sweep to the next."""
        return affordable_interval(self._sweep_every(), len(self._projects.watches))

    def installed(self) -> Collection[str]:
        """The Projects, and those that were released."""
        return self._projects.watches.keys()

    def projects(self) -> Mapping[str, Project]:
        return self._projects.view()

    @property
    def fault(self) -> Why | None:
        """Why the App itself cannot reach GitHub."""
        return self._discovery.fault

    @property
    def discovered(self) -> bool:
        return self._discovery.done

    def pushed_at(self, project: Project) -> float | None:
        """When any of its branches last moved, as of the last sweep. None until that is known."""
        return self._discovery.pushed_at.get(project.id)

    def issue_status(self, ref: Ref) -> IssueStatus | None:
        """In a Project that is not yet read, None means unknown."""
        return self._cache.issue_status(ref)

    def issue_statuses(self, project: str | None = None) -> Iterable[IssueStatus]:
        known = self._cache.issue_statuses
        return [each for name in ([project] if project else known) for each in known.get(name, {}).values()]

    @property
    def graph(self) -> DependencyGraph:
        """Every Issue that is known, approved or not, with what it waits for. For reading only."""
        return self._cache.graph

    def dependents(self, ref: Ref) -> list[Ref]:
        """The approved Issues that closing this one would free."""
        graph = self._cache.graph
        return sorted(
            other
            for other in graph.resting_on(ref)
            if (issue_status := self.issue_status(other)) and issue_status.approval and issue_status.held
            if issue_status.held.code == "blocked" and graph.verdicts[other].waits_for == (ref,)
        )

    def describe(self, ref: Ref) -> tuple[str, bool] | None:
        """Its title, and whether it is open."""
        issue = self._cache.issues.get(ref)
        return (issue.title, issue.open) if issue and issue.fate is not Fate.UNREADABLE else None

    async def read(self, ref: Ref) -> IssueStatus:
        watch = self._projects.require(ref.project)
        if not watch.synced:
            await self._reconciler.first_read(ref.project)
        if not watch.synced:
            fault = self._projects.fault(ref.project)
            raise Unavailable(None, fault.text if fault else f"{ref.project} has not been read yet")
        judged, _ = await self._reader.refresh(ref.project, {ref: True}, Urgency.PICK, parse_all=True)
        await self._reader.complete({ref, *judged}, Urgency.PICK)
        self._cache.linger(ref)
        self._cache.commit((), urgent=True, also=[ref])
        if issue_status := self.issue_status(ref):
            return issue_status
        raise NotFound(404, f"{ref} is not an Issue")

    async def check(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> Brief:
        return await self._check.run(ref, outranks)

    def guarded(self, project: str, work: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
        return self._projects.guarded(project, work)

    async def approve(self, ref: Ref, by: str, at: float | None = None) -> IssueStatus:
        """Approves the text as it stood at `at`, unless a non-writer has changed it since."""
        issue_status = await self.read(ref)
        if issue_status.open and (details := self._cache.details(ref)):
            details.ledger.grant(by, self._background.clock.now() if at is None else at, as_of=at)
            await self._reader.complete(self._cache.commit([ref], urgent=True), Urgency.PICK)
        return self.issue_status(ref) or issue_status

    async def is_rewritten(self, ref: Ref) -> bool:
        """Whether a non-writer has changed its text since it was last approved. Asks GitHub."""
        await self.read(ref)
        details = self._cache.details(ref)
        return bool(details and details.ledger.tampered_at and not details.ledger.vouched)

    async def open_issue(
        self, project: str, title: str, body: str, key: str, labels: Collection[str] = ()
    ) -> Ref:
        """Opens it unless one with this key is among the latest that Hostler opened."""
        watch, clock = self._projects.require(project), self._background.clock
        repository = self._projects.repository(watch.name, Urgency.WRITE)

        async def look() -> int | None:
            own = await repository.opened_by(await self._projects.hostler())
            return next((issue.number for issue in own if status.has_key(key, issue.body)), None)

        async with self._opening:
            if number := await find_created(look, watch.issue_sent_at, clock):
                return Ref(project, number)
            watch.issue_sent_at = clock.now()
            self._projects.save(watch)
            number = await repository.open_issue(title, status.keyed(key, body), labels)
            watch.issue_sent_at = 0
            self._projects.save(watch)
            with suppress(GitHubError):  # it is open all the same
                await self._projects.issues(project, Urgency.WRITE).await_new(number, clock)
            return Ref(project, number)

    async def close_issue(self, ref: Ref, reason: Literal["completed", "not_planned"] = "completed") -> None:
        await self._projects.repository(ref.project, Urgency.LANDING).close_issue(ref.number, reason)
        await self.look(Hint("issue", *ref))
        if changed := self._ingest.closed(ref, Fate.DONE if reason == "completed" else Fate.NOT_PLANNED):
            self._cache.commit(changed, urgent=True)

    async def link(self, ref: Ref, *, blocked_by: Ref | None = None, parent: Ref | None = None) -> None:
        async def id_of(issue: Ref) -> int:
            return int(
                (await self._projects.repository(issue.project, Urgency.WRITE).issue(issue.number)).data["id"]
            )

        if blocked_by:
            await self._projects.repository(ref.project, Urgency.WRITE).add_blocker(
                ref.number, await id_of(blocked_by)
            )
        if parent:
            await self._projects.repository(parent.project, Urgency.WRITE).add_child(
                parent.number, await id_of(ref)
            )
        await asyncio.gather(*(self.look(Hint("issue", *each)) for each in (ref, parent) if each))

    async def is_writer(
        self, project: str, login: str, acted_at: float = 0, urgency: Urgency = Urgency.LANDING
    ) -> bool:
        """By default it may use the reserve, since no pull request can be judged without it."""
        asking = self._writers.among(project, {login: acted_at}, urgency)
        return bool(await self.guarded(project, asking))

    async def react(self, comment: Comment, reaction: str) -> None:
        await self._projects.repository(comment.on.project, Urgency.WRITE).react(comment.id, reaction)

    async def adopt(self, project: str) -> int:
        """Lets its old labels count, and watches it again if it was released. Returns how many now do."""
        if not (watch := self._projects.watches.get(project)):
            raise NotFound(None, f"the App is not installed on {project}")
        waiting = self.projects()[project].unadopted if not watch.released else 0
        returning, watch.adopted = watch.released, True
        if returning:
            watch.released = watch.synced = False
            watch.since, watch.comments_since, watch.horizon = self._background.clock.now(), None, 0
        self._projects.save(watch)
        self._projects.changed()
        self._cache.rejudge(project)
        if not watch.synced:
            await self._reconciler.sweep_one(project)
            return sum(bool(issue_status.approval) for issue_status in self.issue_statuses(project))
        await self._reader.complete(self._cache.refs(project), Urgency.PICK)
        return waiting

    async def release(self, project: str) -> None:
        """Stops watching it, and gives its Issues their plain labels back."""
        watch = self._projects.require(project)
        watch.released = True
        self._projects.save(watch)
        self._projects.changed()
        self._cache.rejudge(project)
        await self._labels.lane.drained(project)

    def set_state(self, ref: Ref, state: State | None) -> None:
        if (details := self._cache.details(ref)) and details.ledger.claim is not state:
            details.ledger.set_claim(state)
            self._cache.commit([ref], urgent=True)

    def set_status(
        self, ref: Ref, markdown: str | None, *, create: bool = True, passing: bool = False
    ) -> None:
        """`passing` says that another is likely to follow within seconds."""
        self._publisher.set_part(ref, markdown or "", create, passing)

    def status(self, ref: Ref) -> str:
        """What `set_status` was last given, even by a store that has since been lost."""
        return self._publisher.part(ref)

    def show_status(self, ref: Ref) -> None:
        """Creates the status comment, if there is none, with what the Frontier itself has to say."""
        self._publisher.want(ref, urgent=True)

    def announce(self, ref: Ref, key: str, markdown: str) -> None:
        self._publisher.announce(ref, key, markdown)

    def set_hold(self, ref: Ref, hold: bool) -> None:
        self._ask(ref, Label.HOLD, Label.HOLD if hold else NONE)

    def set_next(self, ref: Ref, first: bool) -> None:
        self._ask(ref, Label.NEXT, Label.NEXT if first else NONE)

    def set_level(self, ref: Ref, level: Level | None) -> None:
        self._ask(ref, LEVELS, NONE if level is None else OF_LEVEL.get(level, NONE))

    def _ask(self, ref: Ref, among: Label, wanted: Label) -> None:
        if details := self._cache.details(ref):
            details.ledger.ask(among, wanted)
            self._cache.commit([ref], urgent=True)

    def _judged(self, judged: Collection[Ref], changed: Collection[Ref], urgent: bool) -> None:
        for ref in judged:
            self._labels.consider(ref, urgent)
            self._publisher.consider(ref, urgent)
        for listener in self.judged_listeners:
            listener(judged)
        self._reconciler.explore(changed)
        if changed:
            self._listener.statuses_changed(changed)
        for ref in filter(self._is_finished_plan, changed):
            self._finished_plans.poke(ref)

    def _is_finished_plan(self, ref: Ref) -> bool:
        issue_status = self.issue_status(ref)
        return bool(issue_status and issue_status.held is FINISHED and issue_status.state is State.BLOCKED)

    async def _hand_over(self, ref: Ref) -> None:
        """This cannot be taken back, so first look for a child that has only just named the plan."""
        await finished(self._reconciler.tick(), timeout=STUCK_AFTER)
        details = self._cache.details(ref)
        if details and (approval := details.ledger.approval) and self._is_finished_plan(ref):
            mention = f"@{approval.by} " if approval.by else ""
            with self._storage.transaction():
                self.announce(ref, f"plan-{approval.at}", mention + status.PLAN_FINISHED)
                details.was_plan = False
                self.set_state(ref, State.READY_FOR_HUMAN)
                self._listener.plan_finished(ref)

    def _swept(self, project: str) -> None:
        self._labels.retry(project)
        self._publisher.lane.retry(project)
        self._labels.provide(project)

    def _tidy(self) -> None:
        self._cache.tidy(busy=lambda ref: self._labels.is_due(ref) or self._publisher.is_due(ref))
        self._publisher.tidy()
        self._ingest.tidy()
        self._writers.tidy()
