"""Tasks and their Runs, as people see them."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, Literal

from dispatch.parts import Parts
from dispatch.queue.model import Lane
from dispatch.store.queries import concluded_tasks, runs_of
from dispatch.store.records import Phase, Run, Task
from dispatch.views.queue import Row, planned, row_of, row_view
from dispatch.views.slices import in_slices
from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue_status import IssueStatus, State
from frontier.rules.levels import Level
from frontier.rules.refs import Ref

TaskState = Literal["running", "paused", "needs_info", "in_review", "queued", "blocked", "stopped", "done"]
STATES: dict[str, TaskState] = {
    Phase.RUNNING: "running",
    Phase.PAUSED: "paused",
    Phase.ASKING: "needs_info",
    Phase.LANDING: "in_review",
    Phase.CLOSING: "done",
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


@dataclass(frozen=True, slots=True)
class RunView:
    id: str
    task: str
    project: str
    activity: str
    lane: str
    level: str
    slot: str
    machine: str
    credential: str
    model: str | None
    effort: str | None
    started: float
    ended: float | None
    outcome: str | None
    code: str | None
    message: str
    cost_usd: float
    head: str | None
    deleted: bool


def run_view(run: Run) -> RunView:
    own: dict[str, Any] = {"task": run.key, "lane": str(Lane(run.lane)), "level": str(Level(run.level))}
    return RunView(**run.model_dump(include={field.name for field in fields(RunView)}) | own)


def run_views(parts: Parts, ref: Ref) -> list[RunView]:
    return [run_view(run) for run in runs_of(parts.core.db, ref)]


def task_view(parts: Parts, ref: Ref, task: Task | None, row: Row | None) -> TaskView:
    frontier = parts.core.frontier
    issue_status, project = frontier.issue_status(ref), frontier.projects().get(ref.project)
    live = parts.runs.live.get(str(ref))
    landing = parts.landings.view(ref) if task and (task.head or task.delivered) else None
    state: TaskState = "queued" if row else STATES.get(task.phase if task else "", "blocked")
    note = task.note if task else ""
    if row:
        note = f"{note}; {row['why']}" if note else row["why"]
    elif live:
        note = parts.runs.describe(live)
    elif state == "in_review" and landing and landing.why:
        note = landing.why.text
    elif state == "blocked" and issue_status and issue_status.held:
        note = issue_status.held.text
    return TaskView(
        task=str(ref),
        title=issue_status.title if issue_status else task.title if task else "",
        url=f"{project.url}/issues/{ref.number}" if project else "",
        state=state,
        level=row["level"] if row else str(Level(live.run.level)) if live else None,
        machine=task.home if task else None,
        attempts=task.attempts if task else 0,
        cost_usd=(task.spent_usd if task else 0) + (live.run.cost_usd if live else 0),
        pull=landing.pull if landing else None,
        note=note,
    )


async def task_views(parts: Parts, project: str | None = None) -> list[TaskView]:
    """Work in hand, then the queue in its order, then what is blocked, then the latest that concluded."""
    tasks, now = parts.tasks, parts.core.now()
    rows = {
        Ref(row.entry.project, row.entry.number): row
        for row in planned(parts)
        if row.entry.key not in tasks.turns
    }
    in_hand = [task.ref for task in tasks.open.values() if not task.concluded and task.phase != Phase.WAITING]
    approved = sorted(
        each.ref for each in parts.core.frontier.issue_statuses(project) if each.open and each.approval
    )
    shown = {
        ref: tasks.get(ref) for ref in (*sorted(in_hand), *rows, *approved) if project in (None, ref.project)
    }
    for task in concluded_tasks(parts.core.db, [project] if project else None, RECENT):
        shown.setdefault(task.ref, task)

    def view(ref: Ref) -> TaskView:
        return task_view(parts, ref, shown[ref], row_view(rows[ref], now) if ref in rows else None)

    return await in_slices(view, list(shown))


def needing_a_person(parts: Parts, projects: Collection[str] | None = None) -> list[TaskView]:
    """Questions and paused Runs, then the latest stops whose Issues are still open."""
    frontier = parts.core.frontier
    waiting = [task for task in parts.tasks.open.values() if task.phase in (Phase.ASKING, Phase.PAUSED)]
    stopped = [
        task
        for task in concluded_tasks(parts.core.db, projects, RECENT, Phase.STOPPED)
        if (issue_status := frontier.issue_status(task.ref)) and issue_status.state is State.READY_FOR_HUMAN
    ]
    tasks = (task for task in (*waiting, *stopped) if projects is None or task.project in projects)
    return [task_view(parts, task.ref, task, None) for task in tasks]


def explain(parts: Parts, issue_status: IssueStatus) -> str:
    """One line on where an Issue stands."""
    ref, row = issue_status.ref, row_of(parts, issue_status.ref)
    task = parts.tasks.get(ref) if issue_status.approval else parts.tasks.latest(ref)
    view = task_view(parts, ref, task, row)
    if row:
        return f"queued at position {row['pos']}, level {row['level']}: {view.note}"
    if task is None and not issue_status.approval:
        if issue_status.state is State.READY_FOR_HUMAN and issue_status.held == UNAPPROVED:
            return "it is left to a person; a retry starts it afresh"
        return issue_status.held.text if issue_status.open and issue_status.held else "it is closed"
    pull = f" in #{view.pull}" if view.pull and view.state == "in_review" else ""
    if view.state == "blocked":
        return view.note or (issue_status.held.text if issue_status.held else "waiting")
    return f"{view.state.replace('_', ' ')}{pull}{f': {view.note}' if view.note else ''}"
