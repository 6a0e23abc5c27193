"""Which Issues only a person can move, and in which order to take them. Pure."""

from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from dispatch.settings import ProjectSettings
from dispatch.task.model import Phase, Task
from dispatch.task.on_run import over_budget
from frontier.plan_survey import likely_objection
from frontier.rules.graph import DependencyGraph
from frontier.rules.issue import Issue
from frontier.rules.issue_status import EndedBy, IssueStatus, State, Why, naming
from frontier.rules.labels import Label
from frontier.rules.levels import Level
from frontier.rules.readiness import FINISHED
from frontier.rules.refs import Ref


class NeedKind(StrEnum):
    """In the order in which they are listed."""

    OPERATOR = "operator"
    """The config, a key or a Machine, or a fleet that is switched off."""
    QUESTION = "question"
    DECISION = "decision"
    STOPPED = "stopped"
    BUDGET = "budget"
    CYCLE = "cycle"
    BLOCKER = "blocker"
    """One that is dead, out of sight, or not Hostler's to finish."""
    UNAPPROVED = "unapproved"
    PAUSED = "paused"
    HOLD = "hold"
    TAKEN = "taken"
    """Someone else is assigned, or has a pull request."""
    FINISHED_PLAN = "finished_plan"
    CHECK = "check"
    """A pull request that waits for a rerun, or for its base to be mended."""
    REVIEW = "review"
    """A pull request that waits for a writer to review or merge it."""


class Need(NamedTuple):
    ref: Ref
    kind: NeedKind
    why: Why
    since: float | None = None
    verbs: tuple[str, ...] = ()
    """The controls that could end it. Only those that the Task accepts are offered."""
    task: Task | None = None
    holds_up: int = 0
    """How many other approved Issues wait for it, directly or through others."""
    level: Level = Level.NORMAL


class Situation(NamedTuple):
    """All that the rules may know."""

    graph: DependencyGraph
    status_of: Callable[[Ref], IssueStatus | None]
    task_of: Callable[[IssueStatus], Task | None]
    """An approved Issue's open Task, and any other's last one."""
    landing_waits: Mapping[Ref, Why | None]
    """For each Landing that goes on, what it waits for."""
    issue_of_pull: Mapping[Ref, Ref]
    settings_of: Callable[[str], ProjectSettings]


KINDS = {
    "cycle": NeedKind.CYCLE,
    "daily_budget": NeedKind.BUDGET,
    "issue_budget": NeedKind.BUDGET,
    "hold": NeedKind.HOLD,
    FINISHED.code: NeedKind.FINISHED_PLAN,
    **dict.fromkeys(("check_unmended", "check_not_started", "checks_stalled"), NeedKind.CHECK),
    **dict.fromkeys(("base_red", "base_broken", "target_unverified"), NeedKind.CHECK),
}
"""By a reason's code. Any other takes its kind from where it was met."""
VERBS = {NeedKind.STOPPED: ("retry",), NeedKind.PAUSED: ("resume",), NeedKind.HOLD: ("release",)}
OF_THE_PLAN = ("plan_hold", "plan_stopped")
"""Vetoes that are ended on the Issue's plan, which is listed in place of each of its children."""
PLACE = {kind: place for place, kind in enumerate(NeedKind)}
LEFT = Why("left", "it was left to a person", EndedBy.WRITER)
RAISED = Why("budget_raised", "its budget was spent, and has been raised since", EndedBy.WRITER)
ON_HOLD = Why("hold", "it is on hold", EndedBy.WRITER)
UNDECIDED = Why("decision", "approved work waits for this decision; settle it, and close it", EndedBy.WRITER)
AWAITED = Why("unapproved", "approved work waits for it; approve it, or do it and close it", EndedBy.WRITER)


def place_of(need: Need) -> tuple[int, int, int, float, Ref]:
    """By kind. Within a kind, first what frees the most work, then the most urgent, then the oldest."""
    return PLACE[need.kind], -need.holds_up, -need.level, need.since or 0, need.ref


def kind_of(why: Why, otherwise: NeedKind) -> NeedKind:
    return KINDS.get(why.code) or (NeedKind.OPERATOR if why.ended_by is EndedBy.OPERATOR else otherwise)


def own_need(ref: Ref, situation: Situation) -> Need | None:
    """What an approved or stopped Issue needs, whatever else waits for it."""
    issue = situation.status_of(ref)
    if not (issue and issue.open and (issue.approval or issue.state is State.READY_FOR_HUMAN)):
        return None
    task = situation.task_of(issue)
    if not (task or issue.held or issue.veto):  # as with most: it only waits for a slot
        return None
    found = (_approved if issue.approval else _stopped)(issue, task, situation)
    if found is None:
        return None
    kind, why = found
    since = task.updated if task else issue.ready_since
    level = Level.NORMAL if issue.level is None else issue.level
    return Need(issue.ref, kind, why, since or None, VERBS.get(kind, ()), task, level=level)


def _stopped(issue: IssueStatus, task: Task | None, situation: Situation) -> tuple[NeedKind, Why] | None:
    if not (task and task.phase is Phase.STOPPED and task.why):
        # People use the label for their own triage too. A new store knows Hostler's from the Issue's history.
        details = situation.graph.known.issues[issue.ref].details
        return (NeedKind.STOPPED, LEFT) if details and details.ledger.handled else None
    why, spent = task.why, _over_budget(task, situation)
    if why.code == "issue_budget":
        return (NeedKind.BUDGET, spent) if spent else (NeedKind.STOPPED, RAISED)
    if why.code == FINISHED.code:
        return NeedKind.FINISHED_PLAN, why
    if spent:
        return NeedKind.BUDGET, why.reworded(spent.code, lambda text: f"{text}; {spent.text}")
    return NeedKind.STOPPED, why


def _approved(issue: IssueStatus, task: Task | None, situation: Situation) -> tuple[NeedKind, Why] | None:
    phase = task.phase if task else Phase.WAITING
    if task and phase in (Phase.ASKING, Phase.PAUSED):
        kind = NeedKind.QUESTION if phase is Phase.ASKING else NeedKind.PAUSED
        spent = _over_budget(task, situation) if kind is NeedKind.PAUSED else None
        return (NeedKind.BUDGET, spent) if spent else (kind, task.why or Why(kind, "", EndedBy.WRITER))
    if phase not in (Phase.WAITING, Phase.LANDING):
        return None
    held, veto = issue.work_held, issue.veto
    if held and held.ended_by is not EndedBy.HOSTLER:
        return kind_of(held, NeedKind.BLOCKER), held
    if veto and veto.code in OF_THE_PLAN:
        return None
    if veto and (veto.code == "hold" or (phase is Phase.WAITING and not held)):
        return kind_of(veto, NeedKind.TAKEN), veto
    if phase is Phase.LANDING:
        why = situation.landing_waits.get(issue.ref)
        return (kind_of(why, NeedKind.REVIEW), why) if why and why.ended_by is not EndedBy.HOSTLER else None
    if held:
        details = situation.graph.known.issues[issue.ref].details
        return (
            (NeedKind.BLOCKER, held)
            if details and details.hidden_children and not situation.graph.verdicts[issue.ref].waits_for
            else None
        )
    spent = _over_budget(task, situation) if task else None
    return (NeedKind.BUDGET, spent) if spent else None


def _over_budget(task: Task, situation: Situation) -> Why | None:
    return over_budget(task.spent_usd, situation.settings_of(task.ref.project))


def awaited_by(ref: Ref, situation: Situation) -> tuple[Ref, ...]:
    """What must move before an approved Issue can. One of Hostler's pull requests counts as its Issue."""
    issue = situation.status_of(ref)
    if not (issue and issue.open and issue.approval and (issue.held or issue.veto or issue.together)):
        return ()
    if (task := situation.task_of(issue)) and task.phase is Phase.RUNNING:
        return ()
    verdict = situation.graph.verdicts[ref]
    awaited = [situation.issue_of_pull.get(other, other) for other in verdict.waits_for]
    if verdict.hold_from and verdict.hold_from != ref:
        awaited.append(verdict.hold_from)
    is_in = task is not None and task.phase is Phase.IN_PLAN
    if issue.joins and (is_in or (issue.veto and issue.veto.code == "plan_stopped")):
        awaited.append(issue.joins.plan)
    return tuple(awaited)


def linked_need(ref: Ref, awaits: Iterable[Ref], is_awaited: bool, graph: DependencyGraph) -> Need | None:
    """The need of an Issue that approved work waits for, or that waits for what is no task."""
    if is_awaited and (issue := _unattended(ref, graph)) and _could_be_task(issue, graph):
        return _unapproved(issue, graph)
    for other in awaits:
        if (issue := _unattended(other, graph)) and not _could_be_task(issue, graph):
            what = "a pull request for a person to merge" if issue.is_pull else "which Hostler does not watch"
            why = naming("outside", f"it waits for {{}}, {what}", [other], ref.project, EndedBy.WRITER)
            return Need(ref, NeedKind.BLOCKER, why)
    return None


def _unattended(ref: Ref, graph: DependencyGraph) -> Issue | None:
    """The Issue or pull request, if it is known to be open and has no approval."""
    issue = graph.known.issues.get(ref)
    return issue if issue and issue.open and not (issue.unreachable or graph.known.approval(issue)) else None


def _could_be_task(issue: Issue, graph: DependencyGraph) -> bool:
    return not issue.is_pull and issue.ref.project in graph.known.watched


def _unapproved(issue: Issue, graph: DependencyGraph) -> Need:
    ref, details, verdict = issue.ref, issue.details, graph.verdicts.get(issue.ref)
    if not (details and verdict):  # it is still to be read in full
        return Need(ref, NeedKind.UNAPPROVED, AWAITED)
    if verdict.hold_from == ref:
        return Need(ref, NeedKind.HOLD, ON_HOLD, details.created, VERBS[NeedKind.HOLD])
    if Label.DECISION in details.labels:
        return Need(ref, NeedKind.DECISION, UNDECIDED, details.created)
    is_for_an_agent = not (
        details.assignees
        or verdict.rival_pulls
        or verdict.children
        or Label.READY_FOR_HUMAN in details.labels
    )
    why = _left_out_of_its_plan(issue, graph) or AWAITED
    return Need(ref, NeedKind.UNAPPROVED, why, details.created, ("dispatch",) * is_for_an_agent)


def _left_out_of_its_plan(issue: Issue, graph: DependencyGraph) -> Why | None:
    """Names the one command that approves it with all its siblings."""
    verdict, known = graph.verdicts[issue.ref], graph.known
    plans = [plan for plan in verdict.plans if known.approval(known.issues[plan])]
    if not plans or likely_objection(issue):
        return None
    commands = "`/dispatch all`" if verdict.together else "`/dispatch all` or `/dispatch together`"
    words = f"its plan {{which}} waits for it; {commands} there approves all its children"
    return naming(AWAITED.code, words, plans[-1:], issue.ref.project, EndedBy.WRITER)
