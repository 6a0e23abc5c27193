"""The rules for a plan that lands together. Pure."""

from dataclasses import replace

from dispatch.task import events
from dispatch.task.effects import ReleaseCheckout, SetMergedInto, ShowStatus, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.task.moves import conclude, fresh, move, stop
from frontier.rules.issue_status import Why


def plan_opened(task: Task, event: events.PlanOpened, facts: TaskFacts) -> Step | None:
    """A plan's Task begins in review. Its only Runs are the repairs of its pull request."""
    if task.delivered or not facts.approval:
        return None
    task = replace(task, claimed=True, delivered=True, branch=event.branch, target=event.target)
    return move(task, Phase.LANDING)


def plan_refused(task: Task, event: events.PlanRefused, facts: TaskFacts) -> Step:
    return stop(task, event.why, facts)


def plan_merged(task: Task | None, event: events.PlanMerged, facts: TaskFacts) -> Step | None:
    """The child may be done already, since the merge closes its Issue."""
    if task is None or task.phase is Phase.STOPPED:
        return None
    why = Why("merged", f"#{task.pull} is on the base, through its plan's pull request #{event.pull}")
    task = replace(task, plan_pull=event.pull, why=why)
    return Step(task, (ShowStatus(),)) if task.concluded else conclude(task, Phase.DONE, why, facts)


def plan_restarted(task: Task, event: events.PlanRestarted, facts: TaskFacts) -> Step:
    released = (ReleaseCheckout(task.workspace, None, 0),) if task.workspace else ()
    return move(fresh(facts), Phase.WAITING, event.why).then(SetMergedInto(""), *released)
