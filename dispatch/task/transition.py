"""The Task's state machine: which events each phase accepts, and where they may lead. Pure."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from dispatch.refusal import Refusal
from dispatch.task import events, futility, on_control, on_issue, on_landing, on_plan, on_run
from dispatch.task.effects import SetLabel, ShowStatus, Step
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.task.moves import fresh
from frontier.rules.issue_status import IssueStatus, State, Why

WAITING, RUNNING, PAUSED, LANDING, ASKING, CLOSING, IN_PLAN, STOPPED, DONE = Phase
ACTIVE = (WAITING, RUNNING, PAUSED, LANDING, ASKING, CLOSING, IN_PLAN)
Stage = Phase | None
"""A phase, or None for an Issue with no open Task."""


class Rule(NamedTuple):
    apply: Callable[[Any, Any, TaskFacts], Step | None]
    moves: Mapping[Stage, tuple[Stage, ...]]
    """The phases that accept the event, each with the other phases that it may lead to."""
    refusal: tuple[str, str] | None = None
    """The code and the words for a person whose request is not accepted. Without them it is ignored."""
    begins: bool = False
    """With no open Task, `apply` is given a new one. Otherwise it is given the last one, or None."""
    futile: Callable[[Task | None, TaskFacts], Why | None] | None = None
    """Why the request cannot help, in which case it is refused though its phase accepts it."""


def _each(sources: tuple[Stage, ...], *targets: Stage) -> dict[Stage, tuple[Stage, ...]]:
    return dict.fromkeys(sources, targets)


def _recovered(task: Task | None, event: events.Recovered, facts: TaskFacts) -> Step:
    shown = (SetLabel(event.task.label), ShowStatus()) if event.task and event.show else ()
    return Step(event.task, shown)


# A stop ends as a merge does where the pull request turns out to have been merged meanwhile.
MERGED = (DONE, IN_PLAN)
_STOPS = _each((WAITING, PAUSED, LANDING, ASKING), STOPPED, *MERGED) | {IN_PLAN: (STOPPED,)}

RULES: dict[type[events.TaskEvent], Rule] = {
    events.Dispatched: Rule(
        on_control.dispatched,
        _each((None, WAITING, PAUSED), WAITING) | {ASKING: ()},
        ("already_started", "only a task that has not started can be dispatched"),
        begins=True,
        futile=futility.of_another_run,
    ),
    events.Paused: Rule(
        on_control.paused,
        {WAITING: (PAUSED,), RUNNING: (), PAUSED: ()},
        ("not_running", "only a running task can be paused"),
    ),
    events.Resumed: Rule(
        on_control.resumed,
        _each((WAITING, PAUSED), WAITING) | {ASKING: ()},
        ("not_paused", "only a paused task can be resumed"),
        futile=futility.of_another_run,
    ),
    events.Aborted: Rule(
        on_control.aborted,
        _STOPS | {None: (STOPPED,), RUNNING: (), CLOSING: (STOPPED,)},
        ("not_active", "only a task that waits, runs or lands can be aborted"),
    ),
    events.Retried: Rule(
        on_control.retried,
        {None: (WAITING,), WAITING: (), ASKING: (), DONE: ()},
        ("still_active", "only a task that has stopped or waits can be retried"),
        futile=futility.of_another_run,
    ),
    events.FixAsked: Rule(
        on_control.fix_asked,
        _each(ACTIVE) | _each((None, DONE), LANDING),
        ("no_pull_request", "there is none to fix without a pull request that Hostler follows"),
    ),
    events.Prioritised: Rule(on_control.prioritised, _each((*ACTIVE, DONE)) | {None: (WAITING,)}),
    events.Repositioned: Rule(on_control.repositioned, _each((None, WAITING), WAITING), begins=True),
    events.Reverted: Rule(
        on_control.reverted, _each((WAITING, LANDING), None, PAUSED, ASKING, STOPPED, DONE)
    ),
    events.ProjectReleased: Rule(
        on_control.project_released,
        _each((WAITING, PAUSED, LANDING, ASKING, CLOSING), None, STOPPED, *MERGED)
        | _each((IN_PLAN, DONE), None),
    ),
    events.Approved: Rule(on_issue.approved, _each((*ACTIVE, DONE)) | _each((PAUSED, ASKING), WAITING)),
    events.Withdrawn: Rule(
        on_issue.withdrawn,
        _STOPS
        | _each((WAITING, ASKING), None, STOPPED, *MERGED)
        | {RUNNING: (), CLOSING: (DONE,), IN_PLAN: (STOPPED, DONE), DONE: ()},
    ),
    events.LevelLabelled: Rule(on_issue.level_labelled, _each((*ACTIVE, DONE))),
    events.Answered: Rule(on_issue.answered, {ASKING: (WAITING,)}),
    events.Addressed: Rule(on_issue.addressed, {RUNNING: ()}),
    events.HeardAssumed: Rule(on_issue.heard_assumed, _each(ACTIVE)),
    events.PlanFinished: Rule(
        on_issue.plan_finished,
        _each((WAITING, PAUSED, ASKING), STOPPED, *MERGED) | {None: (STOPPED,)},
        begins=True,
    ),
    events.StatusChanged: Rule(on_issue.status_changed, _each((*ACTIVE, DONE))),
    events.ClosedOrReopened: Rule(on_issue.closed_or_reopened, {None: ()}),
    events.Claimed: Rule(on_run.claimed, _each((None, WAITING), RUNNING), begins=True),
    events.ThreadStarted: Rule(on_run.thread_started, {RUNNING: ()}),
    events.MessagesHeard: Rule(on_run.messages_heard, {RUNNING: ()}),
    events.RunEnded: Rule(
        on_run.run_ended, {RUNNING: (WAITING, PAUSED, LANDING, ASKING, CLOSING, STOPPED, *MERGED)}
    ),
    events.Refunded: Rule(on_run.refunded, _each(ACTIVE)),
    events.SettingsChanged: Rule(on_run.settings_changed, {WAITING: ()}),
    events.Charged: Rule(on_run.charged, _each((*ACTIVE, DONE)) | {None: (WAITING,)}, begins=True),
    events.InReview: Rule(on_landing.in_review, {LANDING: ()}),
    events.RepairNeeded: Rule(on_landing.repair_needed, _each((WAITING, PAUSED, LANDING, ASKING), WAITING)),
    events.RepairDropped: Rule(
        on_landing.repair_dropped,
        {WAITING: (LANDING,)},
        ("already_started", "only a repair that has not begun can be dropped"),
    ),
    events.PullMerged: Rule(
        on_landing.pull_merged,
        _each((None, WAITING, PAUSED, LANDING, ASKING, CLOSING, DONE), *MERGED) | {RUNNING: ()},
    ),
    events.LandingBlocked: Rule(on_landing.landing_blocked, _STOPS | {RUNNING: ()}),
    events.PlanOpened: Rule(on_plan.plan_opened, _each((None, WAITING), LANDING), begins=True),
    events.PlanRefused: Rule(on_plan.plan_refused, _each((None, WAITING), STOPPED, *MERGED), begins=True),
    events.PlanRestarted: Rule(on_plan.plan_restarted, _each((LANDING, IN_PLAN, DONE), WAITING)),
    events.PlanMerged: Rule(on_plan.plan_merged, {IN_PLAN: (DONE,), DONE: (), None: ()}),
    events.Recovered: Rule(_recovered, _each((None, *ACTIVE, DONE), None, *ACTIVE)),
}


def transition(task: Task | None, event: events.TaskEvent, facts: TaskFacts) -> Step | Refusal:
    """Apply an event to an Issue's latest Task. One that does not apply is refused or changes nothing."""
    rule, stage = RULES[type(event)], stage_of(task)
    if stage in rule.moves and rule.futile and (why := rule.futile(task, facts)):
        return Refusal.because(why)
    given = fresh(facts) if stage is None and rule.begins else task
    step = rule.apply(given, event, facts) if stage in rule.moves else None
    if step is None:
        return wrong_phase(*rule.refusal, task, facts) if rule.refusal else Step(task)
    if step.task is None or (step.task == task and task.spent_usd == facts.spent_usd):
        return step
    title = (facts.issue.title if facts.issue else "") or step.task.title
    return Step(replace(step.task, title=title, spent_usd=facts.spent_usd, updated=facts.now), step.effects)


def stage_of(task: Task | None) -> Stage:
    return task.phase if task and task.open else None


def is_queued(task: Task | None, issue: IssueStatus) -> bool:
    """Whether the Issue waits for a slot. A blocked one does only when somebody is waiting for it to run."""
    if not (issue.open and issue.approval) or stage_of(task) not in (None, WAITING):
        return False
    if task and task.open and (task.request.targeted or task.claimed):
        return True
    return issue.held is None and issue.state is State.READY


def wrong_phase(code: str, needs: str, task: Task | None, facts: TaskFacts) -> Refusal:
    """The refusal of a control that does not apply to the Issue as it stands."""
    issue, lead = facts.issue, f"{needs}, and {facts.ref} is"
    if issue and is_queued(task, issue):
        return Refusal(code, f"{lead} queued")
    if task:
        words = {LANDING: "in review", ASKING: "waiting for an answer", IN_PLAN: "in its plan's branch"}
        return Refusal(code, f"{lead} {words.get(task.phase, task.phase)}")
    if issue and issue.held:
        return Refusal.because(issue.held.reworded(code, lambda text: f"{lead} held: {text}"))
    return Refusal(code, f"{lead} not queued")


def violations(before: Task | None, event: events.TaskEvent, after: Task | None) -> Iterator[str]:
    """The invariants that a step has broken. There should never be one."""
    source, target = stage_of(before), after.phase if after else None
    stays = target == source or (source is None and target == (before.phase if before else None))
    if not stays and target not in RULES[type(event)].moves.get(source, ()):
        yield f"{type(event).__name__} may not lead from {source} to {target}"
    if after is None:
        return
    phase = after.phase
    if phase in (RUNNING, PAUSED, LANDING, ASKING, CLOSING, IN_PLAN) and not after.claimed:
        yield f"a Task that is {phase} holds its claim"
    if phase is RUNNING and not (after.workspace and after.thread):
        yield "a running Task has a checkout and a Thread"
    if phase is STOPPED and (after.approval or not after.why):
        yield "a stopped Task has a reason, and no approval"
    if after.delivered and not after.claimed:
        yield "a Task with a pull request holds its claim"
    if after.attempts < 0:
        yield "attempts are never negative"
