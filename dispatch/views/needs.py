"""Needs a person: the one list behind the Overview, `status`, `report` and the metrics."""

import asyncio
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from dispatch.landing.landings import Landings
from dispatch.queue.model import Lane, Room
from dispatch.queue.order import Filed
from dispatch.runner.secrets import Secrets
from dispatch.settings import Settings
from dispatch.task.model import Task
from dispatch.task.service import TaskService
from dispatch.views.need_index import NeedIndex
from dispatch.views.need_rules import Need, NeedKind, Situation, kind_of, place_of
from dispatch.views.plans import PlanViews
from dispatch.views.queue import QueueViews
from dispatch.views.slices import in_slices
from dispatch.views.tasks import TaskViews
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

__all__ = ["Need", "NeedKind", "NeedView", "NeedViews"]

INDEXED_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class NeedView:
    task: str
    title: str
    url: str
    kind: NeedKind
    code: str
    note: str
    question: str
    """What the agent asked, or the start of it."""
    acts: list[str]
    """The controls that would work now: `retry`, `resume`, `dispatch` or `release`."""
    holds_up: int
    """How many other approved Issues wait for it, or wait in the queue for the same reason."""
    since: float | None
    state: str
    level: str | None
    machine: str | None
    attempts: int
    cost_usd: float
    """For a plan, with its children's."""
    pull: int | None
    pull_url: str | None


class NeedViews:
    """Keeps what it has worked out, and before each answer works out again what has changed since."""

    def __init__(
        self,
        frontier: Frontier,
        tasks: TaskService,
        landings: Landings,
        task_views: TaskViews,
        queue: QueueViews,
        plans: PlanViews,
        settings: Callable[[], Settings],
        secrets: Secrets,
    ) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._landings = landings
        self._task_views = task_views
        self._queue = queue
        self._plans = plans
        self._settings = settings
        self._secrets = secrets
        self._index = NeedIndex()
        self._outdated: set[Ref] = set()
        """Issues whose changes the index has not taken in."""
        self._acts: dict[Ref, tuple[tuple[str, ...], list[str]]] = {}
        """A need's verbs, and those of them that would work. Finding that out takes the store."""
        self._rows: dict[Ref, tuple[Need, NeedView]] = {}
        """As the operator sees them."""
        self._below: dict[Ref, frozenset[Ref]] = {}
        """For each plan among the rows, the Issues whose costs it sums."""
        # No event tells of a change in these three, so each answer compares them.
        self._projects: dict[str, object] = {}
        self._issue_of_pull: dict[Ref, Ref] = {}
        self._scrubbed = secrets.forms

    def changed(self, ref: Ref) -> None:
        """Call when an Issue's Task or its entry in the queue may have changed."""
        self.judged([ref])

    def judged(self, refs: Collection[Ref]) -> None:
        """Call when the Frontier has judged these Issues again."""
        self._outdated.update(refs)
        for ref in refs:
            self._acts.pop(ref, None)
            self._rows.pop(ref, None)
        known = self._frontier.graph.known.issues
        if len(self._outdated) > 2 * (len(known) + len(self._index)):  # nobody has looked for a long time
            self._outdate_plans(self._outdated)
            self._outdated = {ref for ref in self._outdated if ref in known or ref in self._index}

    async def find(
        self, visibility: Visibility = EVERYTHING, project: str | None = None, room: Room | None = None
    ) -> list[Need]:
        """In order. A Project's own needs still count the work that they hold up in other Projects."""
        situation, watched = await self._catch_up(), self._frontier.projects()
        seen = set(visibility.among(watched))
        sees_all = len(seen) == len(watched)
        needs = self._index.in_order() if sees_all else self._index.seen_by(visibility.sees, situation)
        for need in self._of_the_queue(seen & {project} if project else seen, room):
            if need.ref not in self._index.needs:
                insort(needs, need, key=place_of)
        return [need for need in needs if need.ref.project == project] if project else needs

    async def listing(self, project: str | None = None) -> list[NeedView]:
        return await self.rows(await self.find(project=project))

    async def rows(self, needs: Sequence[Need]) -> list[NeedView]:
        """As the operator sees them."""
        return await in_slices(self._row, needs)

    def view(self, need: Need, visibility: Visibility = EVERYTHING) -> NeedView:
        ref, task, project = need.ref, need.task, self._frontier.projects().get(need.ref.project)
        pull, plan = task.pull if task else None, self._plans.of(ref, visibility)
        return NeedView(
            task=str(ref),
            title=self._task_views.title(ref),
            url=f"{project.url}/issues/{ref.number}" if project else "",
            kind=need.kind,
            code=need.why.code,
            note=self._secrets.scrub(visibility.text(need.why)),
            question=self._secrets.scrub(task.question) if task and need.kind is NeedKind.QUESTION else "",
            acts=self._acts_of(need),
            holds_up=need.holds_up,
            since=need.since,
            state=self._task_views.state(ref),
            level=str(need.level) if ref in self._queue else None,
            machine=task.thread_machine if task else None,
            attempts=task.attempts if task else 0,
            cost_usd=plan.progress.cost_usd if plan else task.spent_usd if task else 0,
            pull=pull,
            pull_url=self._task_views.pull_url(ref.project, pull) if pull else None,
        )

    async def _catch_up(self) -> Situation:
        while True:
            self._compare_projects()
            situation = self._situation()
            batch = {self._outdated.pop() for _ in range(min(INDEXED_AT_ONCE, len(self._outdated)))}
            self._index.update(batch, situation)
            self._outdate_plans(batch)
            if not self._outdated:
                break
            await asyncio.sleep(0)
        if self._scrubbed is not self._secrets.forms:
            self._scrubbed, self._rows = self._secrets.forms, {}
        return situation

    def _compare_projects(self) -> None:
        frontier, settings, before = self._frontier, self._settings(), self._projects
        self._projects = {
            name: (each.url, settings.project(name)) for name, each in frontier.projects().items()
        }
        if changed := {name for name, now in self._projects.items() if now != before.get(name)}:
            self.judged([ref for ref in frontier.graph.known.issues if ref.project in changed])

    def _situation(self) -> Situation:
        frontier, landings, before = self._frontier, self._landings.views(), self._issue_of_pull
        self._issue_of_pull = {
            Ref(ref.project, each.pull): ref for ref, each in landings.items() if each.pull
        }
        for pull, _ in before.items() ^ self._issue_of_pull.items():
            self.judged(frontier.graph.resting_on(pull))
        return Situation(
            frontier.graph,
            frontier.issue_status,
            self._task_of,
            {ref: landing.why for ref, landing in landings.items()},
            self._issue_of_pull,
            self._settings().project,
        )

    def _outdate_plans(self, changed: set[Ref]) -> None:
        for plan in [plan for plan, below in self._below.items() if not changed.isdisjoint(below)]:
            del self._below[plan]
            self._rows.pop(plan, None)

    def _of_the_queue(self, projects: set[str], room: Room | None) -> Iterator[Need]:
        """One reason can hold thousands of entries, so it is listed once, on the first of them."""
        held: defaultdict[Why, list[Sequence[Filed]]] = defaultdict(list)
        for why, group in self._queue.waits_by_group(room):
            needs = group[0].needs
            is_of_issues = needs.lane is not Lane.INTERACTIVE
            if why.ended_by is not EndedBy.HOSTLER and is_of_issues and needs.project in projects:
                held[why].append(group)
        for why, groups in held.items():
            first = min(group[0] for group in groups)
            ref, others = Ref(first.entry.project, first.entry.number), sum(map(len, groups)) - 1
            kind, task = kind_of(why, NeedKind.OPERATOR), self._tasks.get(ref)
            yield Need(ref, kind, why, first.entry.since, task=task, holds_up=others, level=first.level)

    def _task_of(self, issue: IssueStatus) -> Task | None:
        return self._tasks.get(issue.ref) if issue.approval else self._tasks.latest(issue.ref)

    def _row(self, need: Need) -> NeedView:
        ref = need.ref
        if (known := self._rows.get(ref)) is None or (known[0] is not need and known[0] != need):
            known = self._rows[ref] = need, self.view(need)
            if below := self._frontier.plans.tree.descendants(ref):
                self._below[ref] = frozenset([ref, *(each.ref for each in below)])
        return known[1]

    def _acts_of(self, need: Need) -> list[str]:
        if (known := self._acts.get(need.ref)) is None or known[0] != need.verbs:
            known = self._acts[need.ref] = need.verbs, self._task_views.accepted(need.ref, need.verbs)
        return known[1]
