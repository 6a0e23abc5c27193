"""The rules for what people ask for. A rule returns None to refuse. Pure."""

from dataclasses import replace

from dispatch.failures import KEEPING_WORK
from dispatch.task import events
from dispatch.task.effects import HaltRun, SetLevel, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Halt, Phase, Request, Task
from dispatch.task.moves import abort, conclude, fresh, move, pause, requested, resume, stop
from dispatch.task.on_run import has_report
from frontier.rules.issue_status import Why
from frontier.rules.levels import Level

RELEASED = Why("withdrawn", "its Project was released")


def dispatched(task: Task, event: events.Dispatched, facts: TaskFacts) -> Step:
    asked, before = event.placement, task.request
    task = requested(
        task,
        since=before.since if before.targeted and task.phase is Phase.WAITING else facts.now,
        targeted=event.job is None,
        source=event.source,
        job=event.job or before.job,
        preempt=asked.preempt or before.preempt,
        now=asked.now,
        anyway=before.anyway or asked.anyway or asked.preempt or asked.now,
        place=None,
        pinned_by_preemption=False,
        not_before=0,
    )
    # All three at once, or nothing could free an entry from a Machine or a tag that is gone.
    if asked.flock or asked.machine or asked.tags:
        task = requested(task, flock=asked.flock, machine=asked.machine, tags=asked.tags)
    task, effects = _at_level(task, asked.level)
    if task.phase is Phase.WAITING:
        return Step(task, effects)
    return resume(task, Why("resumed", f"{event.by} dispatched it"), facts).then(*effects)


def paused(task: Task, event: events.Paused, facts: TaskFacts) -> Step | None:
    text = f"{event.by} paused it"
    if task.phase is Phase.RUNNING:
        return Step(task, (HaltRun(Halt.PAUSE, text),))
    if task.phase is Phase.PAUSED:
        return Step(task)
    if task.workspace is None:  # it has had no Run
        return None
    return pause(replace(task, claimed=True), text, facts)


def resumed(task: Task, event: events.Resumed, facts: TaskFacts) -> Step | None:
    if task.phase is Phase.WAITING and not task.resuming:
        return None
    task = requested(task, targeted=True, source="resume", place=None, pinned_by_preemption=False)
    return resume(task, Why("resumed", f"{event.by} resumed it"), facts)


def aborted(task: Task | None, event: events.Aborted, facts: TaskFacts) -> Step | None:
    if not (task and task.open):
        if not facts.approval:
            return None
        task = fresh(facts)
    return abort(task, Why("aborted", f"{event.by} aborted it"), facts)


def retried(task: Task | None, event: events.Retried, facts: TaskFacts) -> Step:
    """A new Task that is asked for as the last one was. The approval that follows does the rest."""
    if task is None or task.open:
        return Step(task)
    last = task.request
    request = Request(
        targeted=last.targeted,
        source=f"job {last.job}" if last.job else "retry",
        job=last.job,
        since=facts.now,
        flock=last.flock,
        machine=last.machine,
        tags=last.tags,
        level_override=last.level_override,
    )
    new = replace(fresh(facts), request=request, followup=task.followup if has_report(task) else "")
    if task.why and task.why.code in KEEPING_WORK and not task.delivered:
        new = replace(new, head=task.head, base=task.base, findings=task.findings)
    return Step(new)


def fix_asked(task: Task | None, event: events.FixAsked, facts: TaskFacts) -> Step | None:
    if task is None or not task.delivered or task.phase is Phase.IN_PLAN:
        return None
    return Step(replace(task, phase=Phase.LANDING, approval=None) if task.concluded else task)


def prioritised(task: Task | None, event: events.Prioritised, facts: TaskFacts) -> Step:
    current = task if task and task.open else fresh(facts)
    preempt = event.preempt or (current.request.preempt and event.level is Level.CRITICAL)
    current = requested(current, preempt=preempt, anyway=current.request.anyway or event.preempt)
    current, effects = _at_level(current, event.level)
    # A stopped Issue gets only the label: a new Task would hide why it stopped, and its pull request.
    return Step(task if task and not task.open and not facts.approval else current, effects)


def repositioned(task: Task, event: events.Repositioned, facts: TaskFacts) -> Step:
    return Step(*_at_level(requested(task, place=event.place), event.level))


def reverted(task: Task, event: events.Reverted, facts: TaskFacts) -> Step:
    before = event.before
    if facts.approval and not event.was_approved:
        # Only a stop takes an approval back. A Task that had stopped before keeps its own reason.
        why = before.why if before and before.concluded and task.delivered else event.why
        return conclude(replace(task, approval=facts.approval), Phase.STOPPED, why, facts)
    if before and not before.concluded and (before.claimed or before.workspace):
        return move(before, before.phase, before.why)
    return Step(before)


def project_released(task: Task, event: events.ProjectReleased, facts: TaskFacts) -> Step:
    if task.workspace and not task.concluded:
        return stop(task, RELEASED, replace(facts, ready_label=""))
    return Step(None)


def _at_level(task: Task, level: Level | None) -> tuple[Task, tuple[SetLevel, ...]]:
    if level is None:
        return task, ()
    is_normal = level is Level.NORMAL
    return requested(task, level_override=is_normal), (SetLevel(None if is_normal else level),)
