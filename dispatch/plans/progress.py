"""Where each child of a plan stands, for its status comment and the Dashboard."""

from dataclasses import dataclass
from typing import Literal

from dispatch.landing.landings import Landings
from dispatch.task.model import Phase, Task
from dispatch.task.service import TaskService
from frontier.plan_survey import likely_objection
from frontier.rules.issue import Fate, Issue
from frontier.rules.issue_status import IssueStatus, State, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

ChildState = Literal[
    "not approved",
    "blocked",
    "queued",
    "running",
    "paused",
    "asking",
    "in review",
    "in the plan",
    "stopped",
    "done",
    "not planned",
]
OF_PHASE: dict[Phase, ChildState] = {
    Phase.RUNNING: "running",
    Phase.PAUSED: "paused",
    Phase.ASKING: "asking",
    Phase.LANDING: "in review",
    Phase.IN_PLAN: "in the plan",
    Phase.CLOSING: "done",
    Phase.DONE: "done",
}


@dataclass(frozen=True, slots=True)
class ChildProgress:
    ref: Ref
    title: str
    state: ChildState
    is_plan: bool
    pull: int | None
    cost_usd: float
    why: Why | None
    """What it waits for."""
    plan_pull: int | None = None
    """The plan's pull request that brought its work to the base."""


@dataclass(frozen=True, slots=True)
class PlanProgress:
    ref: Ref
    branch: str | None
    """Set when it lands together."""
    pull: int | None
    children: tuple[ChildProgress, ...]
    """All its descendants, each sub-plan before its children."""
    cost_usd: float
    """Of the children, and of the repairs of its own pull request."""

    @property
    def steps(self) -> list[ChildProgress]:
        return [child for child in self.children if not child.is_plan and child.state != "not planned"]

    @property
    def finished(self) -> int:
        return sum(child.state in ("done", "in the plan") for child in self.steps)


def state_of(issue: Issue, status: IssueStatus | None, task: Task | None, is_in: bool) -> ChildState:
    if not issue.open:
        return "done" if issue.fate is Fate.DONE else "not planned"
    if is_in:
        return "in the plan"
    if not (status and status.approval):
        return "stopped" if status and status.state is State.READY_FOR_HUMAN else "not approved"
    if task and task.open and task.phase in OF_PHASE:
        return OF_PHASE[task.phase]
    return "blocked" if status.held or status.veto else "queued"


class PlanProgressReader:
    def __init__(self, frontier: Frontier, tasks: TaskService, landings: Landings) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._landings = landings

    def of(self, plan: Ref) -> PlanProgress:
        tree, task = self._frontier.plans.tree, self._tasks.latest(plan)
        children = tuple(map(self._child, tree.members(plan)))
        together = tree.together(plan)
        cost = sum(child.cost_usd for child in children) + (task.spent_usd if task else 0)
        return PlanProgress(plan, together and together.branch, task.pull if task else None, children, cost)

    def _child(self, issue: Issue) -> ChildProgress:
        ref, tree = issue.ref, self._frontier.plans.tree
        status, task, together = self._frontier.issue_status(ref), self._tasks.latest(ref), tree.together(ref)
        state = state_of(issue, status, task, together is not None and tree.is_in(ref, together))
        why = None
        if state == "in review":
            why = landing.why if (landing := self._landings.view(ref)) else None
        elif state == "blocked" and status:
            why = status.held or status.veto
        elif state == "not approved" and (objection := likely_objection(issue)):
            why = objection.reworded(objection.code, lambda text: f"its own approval, since it is {text}")
        elif state in ("paused", "asking", "stopped", "queued") and task:
            why = task.why if task.open or state == "stopped" else None
        pull, cost = (task.pull, task.spent_usd) if task else (None, 0)
        plan_pull = task.plan_pull if task else None
        return ChildProgress(ref, issue.title, state, bool(tree.children(ref)), pull, cost, why, plan_pull)
