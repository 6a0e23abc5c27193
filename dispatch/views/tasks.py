"""Tasks as people see them."""

from dataclasses import dataclass
from typing import Literal

from dispatch.landing.landings import Landings
from dispatch.landing.model import LandingView
from dispatch.runs.live import LiveRuns
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from dispatch.views.names import project_named, task_named
from dispatch.views.queue import PlannedRow, QueueViews
from dispatch.views.slices import in_slices
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue_status import IssueStatus, State
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.service import Frontier

TaskState = Literal["running", "paused", "needs_info", "in_review", "queued", "blocked", "stopped", "done"]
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

    def is_active(self, ref: Ref) -> bool:
        """Whether it is running or queued."""
        return str(ref) in self._runs.live or ref in self._queue

    def landing(self, ref: Ref) -> LandingView | None:
        return self._landings.view(ref)

    def landings(self, visibility: Visibility) -> list[tuple[Ref, LandingView]]:
        return sorted(each for each in self._landings.views().items() if visibility.sees(each[0].project))

    def state(self, ref: Ref) -> str:
        """A task's state, or `open` for an Issue that is not approved."""
        issue, task, known = (
            self._frontier.issue_status(ref),
            self._tasks.get(ref),
            self._frontier.describe(ref),
        )
        if known and not known[1]:
            return "done"
        if ref in self._queue:
            return "queued"
        if task and task.phase is not Phase.WAITING:
            return STATES[task.phase]
        if issue and issue.state is State.READY_FOR_HUMAN:
            return "stopped"
        return "blocked" if issue and issue.approval else "open"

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

    def needing_a_person(self, visibility: Visibility) -> list[TaskView]:
        """Questions and paused Runs, then the latest stops whose Issues are still open."""
        waiting = [task for task in self._tasks.open.values() if task.phase in (Phase.ASKING, Phase.PAUSED)]
        stopped = [
            task
            for task in self._tasks.concluded(visibility.projects, RECENT, Phase.STOPPED)
            if (issue := self._frontier.issue_status(task.ref)) and issue.state is State.READY_FOR_HUMAN
        ]
        tasks = (task for task in (*waiting, *stopped) if visibility.sees(task.ref.project))
        return [self._view(task.ref, task, None, visibility) for task in tasks]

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
        if row:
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
