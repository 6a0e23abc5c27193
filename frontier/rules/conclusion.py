"""Works out an IssueStatus from a verdict, and the label changes that the status calls for."""

from typing import NamedTuple

from frontier.rules.graph import DependencyGraph
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import Approval, EndedBy, IssueStatus, State, Why, naming
from frontier.rules.labels import (
    AGENTS,
    APPROVED,
    MODIFIERS,
    NONE,
    OF_STATE,
    STATES,
    Label,
    level_of,
    state_of,
)
from frontier.rules.readiness import READING, Known, Readiness

CLOSED = Why("closed", "the Issue is closed")
UNADOPTED = Why(
    "unadopted",
    "its label is older than Hostler's watch, and waits for `hostler project adopt`",
    EndedBy.OPERATOR,
)
UNAPPROVED = Why("unapproved", "it has no approval from anyone with write access", EndedBy.WRITER)
UNPROVEN = Why(
    "unapproved", "its history does not show that someone with write access added the label", EndedBy.WRITER
)


class Difference(NamedTuple):
    add: Label
    remove: Label


def is_bystander(details: Details) -> bool:
    """Whether it has no state and none of Hostler's labels, and is owed none. Most blockers are such."""
    ledger = details.ledger
    return not (
        details.labels or ledger.approval or ledger.claim or ledger.modifiers or ledger.asked or ledger.lent
    )


def status_of(issue: Issue, details: Details, graph: DependencyGraph, project_url: str) -> IssueStatus:
    ref, ledger = issue.ref, details.ledger
    approval, verdict = graph.known.approval(issue), graph.verdicts.get(ref)
    dormant = graph.known.is_dormant(issue)
    held = graph.held(ref) if approval else _unapproved(issue, details, dormant)
    inherited = graph.inherited(ref) if approval else NONE
    return IssueStatus(
        ref=ref,
        title=issue.title,
        url=f"{project_url}/issues/{ref.number}",
        created=details.created,
        open=issue.open,
        approval=approval,
        state=_state(details, approval, held, dormant) if issue.open else None,
        held=held,
        veto=_veto(issue, details, verdict, graph.known) if verdict else None,
        on_hold=bool(verdict and verdict.hold_from) or Label.HOLD in ledger.modifiers,
        ready_since=max(ledger.approved_at, details.freed_at),
        next=Label.NEXT in ledger.modifiers or Label.NEXT in inherited,
        level=level_of(ledger.modifiers),
        inherited_level=level_of(inherited),
        blockers=tuple(blocker.ref for blocker in verdict.blockers) if verdict else (),
        parent=issue.parent,
        waits_for=verdict.waits_for if verdict else (),
        children=verdict.children if verdict else (),
        together=verdict.together if verdict else None,
        left=verdict.left if verdict else (),
        not_planned=issue.fate is Fate.NOT_PLANNED,
    )


def _unapproved(issue: Issue, details: Details, dormant: bool) -> Why:
    if not issue.open:
        return CLOSED
    if dormant and details.ledger.approval:
        return UNADOPTED
    if refusal := details.ledger.refusal:
        return Why(UNAPPROVED.code, refusal.text, EndedBy.WRITER)
    return UNPROVEN if _is_unproven(details) else UNAPPROVED


def _is_unproven(details: Details) -> bool:
    """The label is left alone, since GitHub's history can lag behind its labels."""
    ledger = details.ledger
    return Label.READY in details.labels and not (ledger.approved_at or ledger.refusal or ledger.labelled_at)


def _state(details: Details, approval: Approval | None, held: Why | None, dormant: bool) -> State | None:
    ledger = details.ledger
    if ledger.claim:
        return ledger.claim
    if approval:
        blocked = Label.BLOCKED in details.labels if held is READING else held is not None
        return State.BLOCKED if blocked else State.READY
    if dormant or _is_unproven(details):
        return state_of(details.labels)
    return state_of(details.labels & ~_left_over(details))


def _left_over(details: Details) -> Label:
    """The state labels that an unapproved Issue must not keep."""
    return AGENTS | details.ledger.showing


def _veto(issue: Issue, details: Details, verdict: Readiness, known: Known) -> Why | None:
    if verdict.hold_from == issue.ref:
        return Why("hold", "it is on hold", EndedBy.WRITER)
    if verdict.hold_from:
        return naming(
            "plan_hold", "its plan {which} is on hold", [verdict.hold_from], issue.ref.project, EndedBy.WRITER
        )
    plan = verdict.together.plan if verdict.together else issue.ref
    if plan != issue.ref and not known.approval(known.issues[plan]):
        text = f"it lands with its plan #{plan.number}, which has stopped; `/retry` there goes on"
        return Why("plan_stopped", text, EndedBy.WRITER)
    approval = known.approval(issue)
    approver = approval.by.lower() if approval else ""
    if others := [f"`{login}`" for login in details.assignees if login.lower() != approver]:
        return Why("assigned", f"it is assigned to {', '.join(others)}", EndedBy.WRITER)
    if verdict.rival_pulls:
        words = "someone else's pull request closes it: {}"
        return naming("other_pull", words, verdict.rival_pulls, issue.ref.project, EndedBy.WRITER)
    return None


def difference(details: Details, issue_status: IssueStatus, dormant: bool) -> Difference:
    """Nothing outside Hostler's own labels can appear in it."""
    ledger, labels = details.ledger, details.labels
    managed, wanted = ledger.asked, ledger.modifiers & ledger.asked
    if not dormant and issue_status.held is not READING:
        states, state = _state_labels(details, issue_status)
        managed, wanted = managed | states, wanted | state
        if issue_status.open:
            wanted |= ledger.modifiers & (MODIFIERS if issue_status.approval else Label.HOLD)
        if issue_status.next and issue_status.approval:
            wanted |= Label.NEXT
        elif ledger.lent:
            managed |= Label.NEXT
    return Difference(wanted & ~labels, labels & managed & ~wanted)


def _state_labels(details: Details, issue_status: IssueStatus) -> tuple[Label, Label]:
    """The state labels that are Hostler's to decide, and the one that it wants."""
    ledger = details.ledger
    if not issue_status.open:
        return STATES if ledger.approved_at or ledger.handled else AGENTS, NONE
    if issue_status.state and (issue_status.approval or ledger.claim):
        return STATES, OF_STATE[issue_status.state]
    return NONE if _is_unproven(details) else _left_over(details), NONE


def difference_on_release(details: Details, is_open: bool) -> Difference:
    """Back to the labels that a person would have added."""
    ledger, labels = details.ledger, details.labels
    remove = labels & (AGENTS & ~Label.READY | (Label.NEXT if ledger.lent else NONE))
    if is_open and ledger.claim is State.READY_FOR_HUMAN:
        return Difference(Label.READY_FOR_HUMAN & ~labels, remove | labels & APPROVED)
    approved = is_open and ledger.approval and ledger.claim is not State.NEEDS_INFO
    return Difference(Label.READY & ~labels if approved else NONE, remove)
