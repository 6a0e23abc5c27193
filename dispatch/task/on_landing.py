"""The rules for what a Landing reports. Pure."""

from dataclasses import replace

from dispatch.task import events
from dispatch.task.effects import HaltRun, ReleaseCheckout, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Halt, Phase, Task
from dispatch.task.moves import abort, merged, move, requested, resume
from dispatch.task.on_run import with_thread
from frontier.rules.issue_status import Why

REPAIR_QUEUED = Why("repair", "a repair is queued")


def in_review(task: Task, event: events.InReview, facts: TaskFacts) -> Step:
    pull = facts.landing.pull if facts.landing else task.pull
    return move(replace(task, delivered=True, pull=pull), Phase.LANDING)


def repair_needed(task: Task, event: events.RepairNeeded, facts: TaskFacts) -> Step:
    released: tuple[ReleaseCheckout, ...] = ()
    work = facts.landing.work if facts.landing else None
    task = replace(task, pull=facts.landing.pull) if facts.landing else task
    if work and work.saved == task.head:
        task = replace(task, head=work.head, base=work.fork)
    if event.rewritten and task.workspace:
        released = (ReleaseCheckout(task.workspace, task.head, 0),)
        task = replace(with_thread(task, None), workspace=None, head=None)
    task = requested(replace(task, followup=event.text, merge=event.merge, attempts=0), source="repair")
    return resume(task, REPAIR_QUEUED, facts).then(*released)


def repair_dropped(task: Task, event: events.RepairDropped, facts: TaskFacts) -> Step | None:
    """A Run, a Pause or a Resume since the repair was queued would have left another reason."""
    if task.why != REPAIR_QUEUED or not task.delivered:
        return None
    return move(replace(task, followup="", merge=(), resuming=False), Phase.LANDING)


def pull_merged(task: Task | None, event: events.PullMerged, facts: TaskFacts) -> Step | None:
    if task and task.phase is Phase.RUNNING:
        return Step(task, (HaltRun(Halt.ABORT, "its pull request was merged during a repair"),))
    return merged(task, facts, facts.unpushed(task.head)) if task else None


def landing_blocked(task: Task, event: events.LandingBlocked, facts: TaskFacts) -> Step:
    return abort(task, event.why, facts)
