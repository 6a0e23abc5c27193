"""The rules for a plan that lands together. Pure."""

from dataclasses import replace

from dispatch.task import events
from dispatch.task.effects import ReleaseCheckout, SetMergedInto, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.task.moves import fresh, move, stop


def plan_opened(task: Task, event: events.PlanOpened, facts: TaskFacts) -> Step | None:
    """A plan's Task begins in review. Its only Runs are the repairs of its pull request."""
    if task.delivered or not facts.approval:
        return None
    task = replace(task, claimed=True, delivered=True, branch=event.branch, target=event.target)
    return move(task, Phase.LANDING)


def plan_refused(task: Task, event: events.PlanRefused, facts: TaskFacts) -> Step:
    return stop(task, event.why, facts)


def plan_restarted(task: Task, event: events.PlanRestarted, facts: TaskFacts) -> Step:
    released = (ReleaseCheckout(task.workspace, None, 0),) if task.workspace else ()
    return move(fresh(facts), Phase.WAITING, event.why).then(SetMergedInto(""), *released)
