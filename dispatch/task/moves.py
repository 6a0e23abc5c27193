"""The moves that the rules share: begin, change phase, resume, stop and conclude. Pure."""

from dataclasses import replace
from typing import Any

from dispatch.left_out import rescue_name
from dispatch.runner.spec import Outcome
from dispatch.task import comments
from dispatch.task.effects import (
    CallPerson,
    Effect,
    EndLanding,
    HaltRun,
    PostComment,
    ReleaseCheckout,
    Rescue,
    SetLabel,
    SetMergedInto,
    ShowStatus,
    Step,
)
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Halt, Phase, Task
from frontier.rules.issue_status import EndedBy, State, Why

KEEP_STOPPED_CHECKOUT = 86400
BY_A_PERSON = frozenset({"aborted", "withdrawn", "issue_closed", "now_not_started"})
"""Stops that nobody need be told of, since a person brought them about."""


def fresh(facts: TaskFacts) -> Task:
    approval = facts.approval
    return Task(
        facts.ref, approval=approval, approver=approval.by if approval else "", spent_usd=facts.spent_usd
    )


def requested(task: Task, **changes: Any) -> Task:
    """The Task with changes to its Request."""
    return replace(task, request=replace(task.request, **changes))


def move(task: Task, phase: Phase, why: Why | None = None) -> Step:
    """Go to an unconcluded phase, and show that on the Issue."""
    task = replace(task, phase=phase, why=why)
    return Step(task, (SetLabel(task.label), ShowStatus()))


def resume(task: Task, why: Why, facts: TaskFacts) -> Step:
    task = requested(replace(task, claimed=True, resuming=True), since=facts.now, not_before=0)
    return move(task, Phase.WAITING, why)


def abort(task: Task, why: Why, facts: TaskFacts) -> Step:
    """Stop the Task. One that is running stops when its Run has ended."""
    if task.phase is Phase.RUNNING:
        return Step(task, (HaltRun(Halt.ABORT, why.full),))
    return stop(task, why, facts)


def stop(task: Task, why: Why, facts: TaskFacts, detail: str = "", outcome: Outcome | None = None) -> Step:
    """Hand the Issue to a person, with the reason and the work."""
    landing = facts.landing
    was_in_plan = task.phase is Phase.IN_PLAN
    if task.delivered and landing and landing.merged and not was_in_plan:  # during a repair
        return merged(task, facts, facts.unpushed(task.head))
    unpushed = facts.unpushed(task.head)
    # Work that holds a secret was not taken from the checkout, which is then its only copy.
    keep_for = None if why.code == "secret_in_diff" else KEEP_STOPPED_CHECKOUT
    step = conclude(task, Phase.STOPPED, why._replace(ended_by=EndedBy.WRITER), facts, unpushed, keep_for)
    if was_in_plan:
        step = step.then(SetMergedInto(""))
    elif facts.issue_is_open and facts.watched:
        step = Step(step.task, (EndLanding(), *step.effects))
    if unpushed or (facts.issue_is_open and why.code != "withdrawn"):
        step = step.then(
            *rescues(task), PostComment(comments.stop(task, why, facts, unpushed, detail, outcome))
        )
    return step if why.code in BY_A_PERSON else step.then(CallPerson())


def merged(task: Task, facts: TaskFacts, unpushed: str | None = None) -> Step:
    pull = facts.landing.pull if facts.landing else task.pull
    told = [PostComment(comments.overtaken(task, pull))] if unpushed and task.workspace else []
    if facts.landing and facts.landing.plan_branch and facts.issue_is_open:
        return _into_plan(replace(task, pull=pull), facts.landing.plan_branch, unpushed).then(*told)
    return conclude(task, Phase.DONE, Why("merged", f"merged in #{pull}"), facts, unpushed).then(*told)


def pause(task: Task, text: str, facts: TaskFacts) -> Step:
    """The work so far goes to a rescue ref, so that a person can take over."""
    step = move(task, Phase.PAUSED, Why("paused", text, EndedBy.WRITER))
    unpushed = facts.unpushed(task.head)
    return step.then(Rescue(task.workspace, unpushed)) if task.workspace and unpushed else step


def rescues(task: Task) -> list[Rescue]:
    """For the work that the inspection left out."""
    return [Rescue(rescue_name(task.ref, each), each.kept) for each in task.findings if each.kept]


def _into_plan(task: Task, branch: str, unpushed: str | None) -> Step:
    released = (ReleaseCheckout(task.workspace, unpushed, 0),) if task.workspace else ()
    task = replace(task, target=branch, claimed=True, delivered=True, workspace=None, head=None, threads={})
    why = Why("in_plan", f"#{task.pull} is merged into its plan's branch, and reaches the base with the plan")
    return move(task, Phase.IN_PLAN, why).then(SetMergedInto(branch), *released)


def conclude(
    task: Task,
    phase: Phase,
    why: Why | None,
    facts: TaskFacts,
    unpushed: str | None = None,
    keep_for: float | None = 0,
) -> Step:
    """End the Task as stopped or done. An Issue that was approved again meanwhile stays on the Frontier."""
    approved_anew = bool(facts.approval and task.approval and facts.approval.at != task.approval.at)
    stopped = phase is Phase.STOPPED
    effects: list[Effect] = []
    if approved_anew:
        effects.append(SetLabel(None))
    elif stopped and facts.issue_is_open and not (why and why.code == "withdrawn"):
        effects.append(SetLabel(State.READY_FOR_HUMAN))
    if task.workspace:
        effects.append(ReleaseCheckout(task.workspace, unpushed, keep_for))
    approval = None if approved_anew or stopped or not facts.issue_is_open else task.approval
    return Step(replace(task, phase=phase, why=why, approval=approval), (*effects, ShowStatus()))
