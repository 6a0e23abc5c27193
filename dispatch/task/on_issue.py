"""The rules for what people do to the Issue on GitHub. Pure."""

from dataclasses import replace

from dispatch.task import events
from dispatch.task.effects import CallPerson, SetLabel, ShowStatus, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.heard import Heard
from dispatch.task.model import Halt, Phase, Task
from dispatch.task.moves import abort, conclude, move, requested, resume, stop
from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue_status import EndedBy, IssueStatus, Why
from frontier.rules.readiness import FINISHED

PLAN_FINISHED = Why(
    "plan_finished", "all the children of this plan are done; check it and close it", EndedBy.WRITER
)


def events_for(task: Task, issue: IssueStatus) -> list[events.TaskEvent]:
    """The events that bring an open Task in line with its Issue."""
    found: list[events.TaskEvent] = []
    if not issue.open:
        found.append(events.Withdrawn(Why("withdrawn", "the Issue was closed")))
    elif issue.approval is None and task.approval:
        # Whoever approves it again must know if the text is no longer the one that they read.
        cause = f" ({issue.held.text})" if issue.held and issue.held != UNAPPROVED else ""
        found.append(events.Withdrawn(Why("withdrawn", f"its approval was withdrawn{cause}")))
    elif issue.approval and not (task.approval and task.approval.at == issue.approval.at):
        found.append(events.Approved(issue.approval))
    if task.request.level_override and issue.level is not None:
        found.append(events.LevelLabelled())
    if task.claimed and not task.concluded and issue.held == FINISHED:
        found.append(events.PlanFinished())
    if task.claimed and task.phase is Phase.WAITING:
        found.append(events.StatusChanged())  # its veto may have changed
    return found


def approved(task: Task, event: events.Approved, facts: TaskFacts) -> Step:
    if facts.halt is Halt.ABORT:
        return Step(task)  # the end of its Run sees the new approval, and leaves the Issue on the Frontier
    if task.concluded:
        return Step(replace(task, approval=None), (SetLabel(None),))
    task = requested(
        replace(task, approval=event.approval, approver=event.approval.by, attempts=0), not_before=0
    )
    if task.phase in (Phase.ASKING, Phase.PAUSED):
        return resume(task, Why("approved", "approved again"), facts)
    return move(task, task.phase, task.why) if task.claimed else Step(task)


def withdrawn(task: Task, event: events.Withdrawn, facts: TaskFacts) -> Step:
    if task.concluded:
        return Step(replace(task, approval=None))
    if task.phase is Phase.IN_PLAN and facts.issue and facts.issue.not_planned:
        text = f"it was closed as not planned, after #{task.pull} was merged into its plan's branch"
        return conclude(task, Phase.STOPPED, Why("withdrawn", text), facts)
    if task.phase is Phase.IN_PLAN and facts.watched and not facts.issue_is_open:
        why = Why("merged", f"#{task.pull} was merged into its plan's branch")
        return conclude(task, Phase.DONE, why, facts)
    if task.phase is Phase.CLOSING:
        return conclude(task, Phase.DONE, task.why, facts)
    if task.phase is Phase.LANDING and facts.watched and not facts.issue_is_open:
        return Step(task)  # a merge may have closed the Issue, which its Landing finds out
    if task.claimed and task.phase is not Phase.ASKING:
        return abort(task, event.why._replace(code="aborted"), facts)
    # With a reason, the status comment says that it waits, as a plan's does after an early merge.
    return stop(task, event.why, facts) if task.workspace or task.why else Step(None)


def level_labelled(task: Task, event: events.LevelLabelled, facts: TaskFacts) -> Step:
    """The latest change of level wins."""
    return Step(requested(task, level_override=False))


def answered(task: Task, event: events.Answered, facts: TaskFacts) -> Step:
    task = replace(task, followup="Your question has been answered. Go on with the task.")
    return resume(task, Why("answered", f"{event.by} answered"), facts)


def addressed(task: Task, event: events.Addressed, facts: TaskFacts) -> Step:
    return Step(replace(task, heard=replace(task.heard, owed=(*task.heard.owed, event.key))))


def heard_assumed(task: Task, event: events.HeardAssumed, facts: TaskFacts) -> Step:
    assumed = {key: (revision,) for key, revision in event.revisions.items()}
    return Step(replace(task, heard=Heard({**assumed, **task.heard.revisions}, task.heard.owed)))


def plan_finished(task: Task, event: events.PlanFinished, facts: TaskFacts) -> Step:
    if task.claimed:  # it became a plan after its claim, and no agent may take it up again
        return stop(task, PLAN_FINISHED, facts)
    # The Frontier has set its label and said so. The record puts it among what needs a person.
    outdated = (ShowStatus(),) if task.why else ()
    return Step(
        replace(task, phase=Phase.STOPPED, approval=None, why=PLAN_FINISHED), (CallPerson(), *outdated)
    )


def closed_or_reopened(task: Task | None, event: events.ClosedOrReopened, facts: TaskFacts) -> Step | None:
    """A Task that was never claimed may have left the status comment to the Frontier."""
    return Step(task, (ShowStatus(),)) if task and task.claimed and facts.issue else None


def status_changed(task: Task, event: events.StatusChanged, facts: TaskFacts) -> Step:
    return Step(task, (ShowStatus(),))
