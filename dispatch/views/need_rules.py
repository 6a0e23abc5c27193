"""Which Issues only a person can move, and in which order to take them. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from dispatch.settings import ProjectSettings
from dispatch.task.model import Phase, Task
from dispatch.task.on_run import over_budget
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
    REVIEW = "review"
    """A pull request that waits for a writer."""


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


def find_needs(issues: Iterable[IssueStatus], situation: Situation) -> list[Need]:
    """The needs of these Issues, and of the unapproved ones that they wait for."""
    needs: dict[Ref, Need] = {}
    waiting: defaultdict[Ref, list[Ref]] = defaultdict(list)
    for issue in issues:
        if not issue.open:
            continue
        if need := _own_need(issue, situation):
            needs[issue.ref] = need
        if issue.approval and (issue.held or issue.veto or issue.together):
            for other in _awaited_by(issue, situation):
                waiting[other].append(issue.ref)
    for ref, waiters in waiting.items():
        for need in _of_the_awaited(ref, waiters, situation.graph):
            needs.setdefault(need.ref, need)
    return [need._replace(holds_up=_count_behind(ref, waiting)) for ref, need in needs.items()]


def in_order(needs: Iterable[Need]) -> list[Need]:
    """By kind. Within a kind, first what frees the most work, then the most urgent, then the oldest."""
    return sorted(
        needs, key=lambda need: (PLACE[need.kind], -need.holds_up, -need.level, need.since or 0, need.ref)
    )


def kind_of(why: Why, otherwise: NeedKind) -> NeedKind:
    return KINDS.get(why.code) or (NeedKind.OPERATOR if why.ended_by is EndedBy.OPERATOR else otherwise)


def _own_need(issue: IssueStatus, situation: Situation) -> Need | None:
    if not (issue.approval or issue.state is State.READY_FOR_HUMAN):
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


def _awaited_by(issue: IssueStatus, situation: Situation) -> Iterator[Ref]:
    if (task := situation.task_of(issue)) and task.phase is Phase.RUNNING:
        return
    verdict = situation.graph.verdicts[issue.ref]
    yield from (situation.issue_of_pull.get(ref, ref) for ref in verdict.waits_for)
    if verdict.hold_from and verdict.hold_from != issue.ref:
        yield verdict.hold_from
    is_in = task is not None and task.phase is Phase.IN_PLAN
    if issue.joins and (is_in or (issue.veto and issue.veto.code == "plan_stopped")):
        yield issue.joins.plan


def _of_the_awaited(ref: Ref, waiters: list[Ref], graph: DependencyGraph) -> Iterator[Need]:
    issue = graph.known.issues.get(ref)
    if not (issue and issue.open) or issue.unreachable or graph.known.approval(issue):
        return
    if issue.is_pull or ref.project not in graph.known.watched:
        # It is no task, so the need is shown on the Issues that wait for it.
        what = "a pull request for a person to merge" if issue.is_pull else "which Hostler does not watch"
        for waiter in waiters:
            why = naming("outside", f"it waits for {{}}, {what}", [ref], waiter.project, EndedBy.WRITER)
            yield Need(waiter, NeedKind.BLOCKER, why)
    else:
        yield _unapproved(issue, graph)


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
    return Need(ref, NeedKind.UNAPPROVED, AWAITED, details.created, ("dispatch",) * is_for_an_agent)


def _count_behind(start: Ref, waiting: Mapping[Ref, list[Ref]]) -> int:
    seen, pending = {start}, [start]
    while pending:
        found = set(waiting.get(pending.pop(), ())) - seen
        seen |= found
        pending += found
    return len(seen) - 1
