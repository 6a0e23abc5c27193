"""Tasks, facts and outcomes for the transition's tests."""

from dataclasses import replace

from dispatch.runner.spec import Failure, Outcome
from dispatch.settings import ProjectSettings
from dispatch.task import events
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task, Thread
from frontier.rules.issue_status import Approval, IssueStatus, State, Why
from frontier.rules.refs import Ref

REF = Ref("acme/app", 1)
APPROVAL = Approval("writer", 100)
HEAD = "a" * 40
THREAD = Thread("thread", "claude", "local")
CLAIMED = events.Claimed(100, "issue-1-x", "hostler/issue-1", "main", "b" * 40, THREAD)
DONE = Outcome(kind="done", head=HEAD)
INTERRUPTED = Outcome(kind="interrupted", thread="thread")

ISSUE = IssueStatus(
    ref=REF,
    title="Do it",
    url="",
    created=0,
    open=True,
    approval=APPROVAL,
    state=State.READY,
    held=None,
    veto=None,
    on_hold=False,
    ready_since=100,
    next=False,
    level=None,
    inherited_level=None,
    blockers=(),
    parent=None,
)
FACTS = TaskFacts(REF, 200, ProjectSettings(), "ready-for-agent", True, ISSUE, None, None, 0)


def failed(code, **more):
    return Outcome(kind="failed", failure=Failure(code=code, message="It broke."), **more)


def task_in(phase, **changes):
    """A Task that has had a Run, or with None no Task at all."""
    if phase is None:
        return None
    task = Task(REF, "Do it", phase, approval=APPROVAL, approver="writer", claimed=True)
    task = replace(task, workspace="issue-1-x", threads={"author": THREAD}, delivered=phase is Phase.LANDING)
    if phase is Phase.STOPPED:
        task = replace(task, approval=None, why=Why("aborted", "writer aborted it"))
    return replace(task, **changes)
