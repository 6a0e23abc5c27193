"""Needs a person: the one list behind the Overview, `status`, `report` and the metrics."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from dispatch.landing.landings import Landings
from dispatch.queue.model import Lane
from dispatch.queue.order import Filed
from dispatch.runner.secrets import Secrets
from dispatch.settings import Settings
from dispatch.task.model import Task
from dispatch.task.service import TaskService
from dispatch.views.need_rules import Need, NeedKind, Situation, find_needs, in_order, kind_of
from dispatch.views.plans import PlanViews
from dispatch.views.queue import QueueViews
from dispatch.views.slices import in_slices
from dispatch.views.tasks import TaskViews
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

__all__ = ["Need", "NeedKind", "NeedView", "NeedViews"]

AT_A_TIME = 25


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
        # Caches, since both take the store. Each keeps what it rests on, and an event drops its entry.
        self._stopped: dict[Ref, tuple[IssueStatus, Task | None]] = {}
        self._accepted: dict[Ref, tuple[object, list[str]]] = {}
        tasks.listeners.append(self._forget)

    def find(self, visibility: Visibility = EVERYTHING, project: str | None = None) -> list[Need]:
        """In order. A Project's own needs still count the work that they hold up in other Projects."""
        frontier, landings = self._frontier, self._landings.views()
        situation = Situation(
            frontier.graph,
            self._task_of,
            {ref: landing.why for ref, landing in landings.items()},
            {Ref(ref.project, landing.pull): ref for ref, landing in landings.items() if landing.pull},
            self._settings().project,
        )
        seen = visibility.among(frontier.projects())
        wanted = {project} & set(seen) if project else set(seen)
        issues = (issue for name in seen for issue in frontier.issue_statuses(name))
        needs = {need.ref: need for need in (*self._of_the_queue(wanted), *find_needs(issues, situation))}
        for ref in [ref for ref in (*self._stopped, *self._accepted) if ref not in frontier.graph.verdicts]:
            self._forget(ref)
        return in_order(need for need in needs.values() if need.ref.project in wanted)

    async def listing(self, project: str | None = None) -> list[NeedView]:
        return await in_slices(self.view, self.find(project=project), AT_A_TIME)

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
            acts=self._acts(need),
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

    def _of_the_queue(self, projects: set[str]) -> Iterator[Need]:
        """One reason can hold thousands of entries, so it is listed once, on the first of them."""
        held: defaultdict[Why, list[Sequence[Filed]]] = defaultdict(list)
        for why, group in self._queue.waits_by_group():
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
        if issue.approval:
            return self._tasks.get(issue.ref)
        if (known := self._stopped.get(issue.ref)) is None or known[0] is not issue:
            known = self._stopped[issue.ref] = issue, self._tasks.latest(issue.ref)
        return known[1]

    def _acts(self, need: Need) -> list[str]:
        ref = need.ref
        grounds = need.verbs, self._frontier.issue_status(ref), self._settings().project(ref.project)
        if (known := self._accepted.get(ref)) is None or known[0] != grounds:
            known = self._accepted[ref] = grounds, self._task_views.accepted(ref, need.verbs)
        return known[1]

    def _forget(self, ref: Ref) -> None:
        self._accepted.pop(ref, None)
        self._stopped.pop(ref, None)
