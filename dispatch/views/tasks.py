"""Tasks as people see them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from dispatch.failures import FAILURES
from dispatch.landing.landings import Landings
from dispatch.landing.model import LandingView
from dispatch.runs.live import LiveRuns
from dispatch.task import events
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from dispatch.views.names import project_named, task_named
from dispatch.views.queue import PlannedRow, QueueViews
from dispatch.views.slices import in_slices
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue import Fate, Issue
from frontier.rules.issue_status import IssueStatus, State
from frontier.rules.labels import Label
from frontier.rules.levels import Level
from frontier.rules.readiness import Known
from frontier.rules.refs import Ref
from frontier.service import Frontier

TaskState = Literal["running", "paused", "needs_info", "in_review", "queued", "blocked", "stopped", "done"]
PARKING = frozenset(code for code, policy in FAILURES.items() if policy.parks)
STATES: dict[Phase, TaskState] = {
    Phase.WAITING: "blocked",
    Phase.RUNNING: "running",
    Phase.PAUSED: "paused",
    Phase.ASKING: "needs_info",
    Phase.LANDING: "in_review",
    Phase.CLOSING: "done",
    Phase.IN_PLAN: "in_review",
    Phase.STOPPED: "stopped",
    Phase.DONE: "done",
}
RECENT = 50
EVENTS: dict[str, events.TaskEvent] = {
    "dispatch": events.Dispatched("", events.Placement(), "dispatch"),
    "anyway": events.Dispatched("", events.Placement(anyway=True), "dispatch"),
    "pause": events.Paused(""),
    "resume": events.Resumed(""),
    "abort": events.Aborted(""),
    "retry": events.Retried(),
}
"""What each control sends to the Task."""
CLOSED_AS = {
    Fate.DONE: "done",
    Fate.NOT_PLANNED: "not_planned",
    Fate.DUPLICATE: "duplicate",
    Fate.UNMERGED: "closed_unmerged",
    Fate.MOVED: "moved",
    Fate.DELETED: "deleted",
    Fate.UNREADABLE: "unreadable",
}


@dataclass(frozen=True, slots=True)
class TaskView:
    task: str
    title: str
    url: str
    state: TaskState
    level: str | None
    machine: str | None
    attempts: int
    cost_usd: float
    pull: int | None
    note: str


def state_on_github(issue: Issue, known: Known) -> str | None:
    """None for an open Issue of a watched Project, whose state is Hostler's own."""
    if not issue.open:
        return "merged" if issue.is_pull and issue.fate is Fate.DONE else CLOSED_AS[issue.fate]
    if issue.is_pull:
        return "pull_request"
    return None if issue.ref.project in known.watched else "unwatched"


class TaskViews:
    def __init__(
        self, frontier: Frontier, tasks: TaskService, runs: LiveRuns, landings: Landings, queue: QueueViews
    ) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._runs = runs
        self._landings = landings
        self._queue = queue

    def named(self, text: str) -> Ref:
        """The task that a person typed. One of Hostler's pull requests stands for its Issue."""
        ref = task_named(text, self._frontier.projects())
        return self._landings.known_issue_of(ref) or ref

    def project_named(self, text: str) -> str:
        return project_named(text, self._frontier.projects())

    async def issue_of(self, pull: Ref) -> Ref | None:
        return await self._landings.issue_of(pull)

    def title(self, ref: Ref) -> str:
        if known := self._frontier.describe(ref):
            return known[0]
        return task.title if (task := self._tasks.latest(ref)) else ""

    def pull_url(self, project: str, pull: int) -> str:
        watched = self._frontier.projects().get(project)
        return f"{watched.url}/pull/{pull}" if watched else ""

    def is_known(self, ref: Ref) -> bool:
        """Whether the Issue is among those that Hostler keeps a copy of."""
        return self._frontier.describe(ref) is not None

    def is_on_hold(self, ref: Ref) -> bool:
        """By its own label, and not its plan's."""
        verdict = self._frontier.graph.verdicts.get(ref)
        return verdict is not None and verdict.hold_from == ref

    def is_active(self, ref: Ref) -> bool:
        """Whether it is running or queued."""
        return str(ref) in self._runs.live or ref in self._queue

    def landing(self, ref: Ref) -> LandingView | None:
        return self._landings.view(ref)

    def landings(self, visibility: Visibility) -> list[tuple[Ref, LandingView]]:
        return sorted(each for each in self._landings.views().items() if visibility.sees(each[0].project))

    def state(self, ref: Ref) -> str:
        """A task's state, or else what an Issue that is no task is, or what became of it."""
        issue, task = self._frontier.issue_status(ref), self._tasks.get(ref)
        known = self._frontier.graph.known
        if (cached := known.issues.get(ref)) and (state := state_on_github(cached, known)):
            return state
        if ref in self._queue:
            return "queued"
        if task and task.phase is not Phase.WAITING:
            return "in_plan" if task.phase is Phase.IN_PLAN else STATES[task.phase]
        if issue and issue.state is State.READY_FOR_HUMAN:
            return "stopped"
        if issue and issue.approval:
            return "plan" if issue.children else "blocked"
        return "decision" if cached and cached.details and Label.DECISION in cached.details.labels else "open"

    def question(self, ref: Ref) -> str:
        """The start of the agent's question, while it waits for an answer."""
        task = self._tasks.get(ref)
        return task.question if task and task.phase is Phase.ASKING else ""

    def accepted(self, ref: Ref, verbs: Collection[str]) -> list[str]:
        """Those of the controls that would work now."""
        sent = [EVENTS[verb] for verb in verbs if verb in EVENTS]
        accepted = self._tasks.accepted(ref, sent) if sent else ()
        return [verb for verb in verbs if verb not in EVENTS or EVENTS[verb] in accepted]

    def view(self, ref: Ref, row: PlannedRow | None, visibility: Visibility = EVERYTHING) -> TaskView:
        """An approved Issue shows its open Task, and any other its last one."""
        issue = self._frontier.issue_status(ref)
        task = self._tasks.get(ref) if issue and issue.approval else self._tasks.latest(ref)
        return self._view(ref, task, row, visibility)

    async def listing(self, project: str | None = None) -> list[TaskView]:
        """Work in hand, then the queue in its order, then what is blocked, then the latest that concluded."""
        tasks = self._tasks
        rows = {
            Ref(row.entry.project, row.entry.number): row for row in self._queue.planned() if row.entry.number
        }
        in_hand = [
            ref for ref, task in tasks.open.items() if not task.concluded and task.phase != Phase.WAITING
        ]
        approved = sorted(
            each.ref for each in self._frontier.issue_statuses(project) if each.open and each.approval
        )
        shown = {
            ref: tasks.get(ref)
            for ref in (*sorted(in_hand), *rows, *approved)
            if project in (None, ref.project)
        }
        for task in tasks.concluded([project] if project else None, RECENT):
            shown.setdefault(task.ref, task)
        return await in_slices(
            lambda ref: self._view(ref, shown[ref], rows.get(ref), EVERYTHING), list(shown)
        )

    def explain(self, issue: IssueStatus, visibility: Visibility) -> str:
        """One line on where an Issue stands."""
        ref, row = issue.ref, self._queue.planned_row(issue.ref)
        view = self.view(ref, row, visibility)
        if row:
            return f"queued at position {row.pos}, level {row.level}: {view.note}"
        if not issue.approval and self._tasks.latest(ref) is None:
            if issue.state is State.READY_FOR_HUMAN and issue.held == UNAPPROVED:
                return "it is left to a person; a retry starts it afresh"
            return visibility.text(issue.held) if issue.open and issue.held else "it is closed"
        if view.state == "blocked":
            return view.note or "waiting"
        pull = f" in #{view.pull}" if view.pull and view.state == "in_review" else ""
        return f"{view.state.replace('_', ' ')}{pull}{f': {view.note}' if view.note else ''}"

    def _view(self, ref: Ref, task: Task | None, row: PlannedRow | None, visibility: Visibility) -> TaskView:
        issue, project = self._frontier.issue_status(ref), self._frontier.projects().get(ref.project)
        live = self._runs.live.get(str(ref))
        landing = self._landings.view(ref) if task and (task.head or task.delivered) else None
        state: TaskState = "queued" if row else STATES[task.phase] if task else "blocked"
        note = visibility.text(task.why) if task else ""
        if row and row.why.code == "credential" and task and task.why and task.why.code in PARKING:
            note = visibility.text(row.why)  # it gives the same cause, with the remedy
        elif row:
            note = "; ".join(filter(None, (note, visibility.text(row.why))))
        elif live:
            note = self._runs.describe(live)
        elif state == "in_review" and landing and landing.why:
            note = visibility.text(landing.why)
        elif state == "blocked" and issue and issue.held:
            note = visibility.text(issue.held)
        return TaskView(
            task=str(ref),
            title=issue.title if issue else task.title if task else "",
            url=f"{project.url}/issues/{ref.number}" if project else "",
            state=state,
            level=str(row.level) if row else str(Level(live.run.level)) if live else None,
            machine=task.thread_machine if task else None,
            attempts=task.attempts if task else 0,
            cost_usd=(task.spent_usd if task else 0) + (live.run.cost_usd if live else 0),
            pull=landing.pull if landing else None,
            note=note,
        )
