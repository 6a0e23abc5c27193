"""Which Issues of a Project wait for which, cut down to what can be drawn."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dispatch.parts import Parts
from dispatch.views.tasks import STATES
from frontier.rules.issue_status import State
from frontier.rules.refs import Ref

MOST_NODES = 60
BY_INTEREST = ("running", "needs_info", "paused", "stopped", "in_review", "queued", "blocked", "open", "done")


class Edge(NamedTuple):
    first: Ref
    then: Ref
    """It waits for `first`."""
    part: bool
    """`first` is a sub-issue of `then`, and not its blocker."""


@dataclass(frozen=True, slots=True)
class GraphView:
    groups: list[list[Ref]]
    """Issues that are linked to each other, the busiest group first."""
    edges: list[Edge]
    left_out: int


def state_of(parts: Parts, ref: Ref) -> str:
    """A task's state, or `open` for an Issue that is not approved."""
    frontier = parts.core.frontier
    issue_status, task, known = frontier.issue_status(ref), parts.tasks.get(ref), frontier.describe(ref)
    if known and not known[1]:
        return "done"
    if str(ref) in parts.tasks.queue:
        return "queued"
    if task and task.phase in STATES:
        return STATES[task.phase]
    if issue_status and issue_status.state is State.READY_FOR_HUMAN:
        return "stopped"
    return "blocked" if issue_status and issue_status.approval else "open"


def graph(parts: Parts, project: str, around: Ref | None = None) -> GraphView:
    """The Issues nearest to `around`, and then those nearest to the work in hand."""
    issue_statuses = [each for each in parts.core.frontier.issue_statuses(project) if each.open]
    edges = [Edge(blocker, each.ref, False) for each in issue_statuses for blocker in each.blockers]
    edges += [Edge(each.ref, each.parent, True) for each in issue_statuses if each.parent]
    near: dict[Ref, list[Ref]] = defaultdict(list)
    for first, then, _ in edges:
        near[first].append(then)
        near[then].append(first)
    starts = sorted(
        (ref for ref in near if ref.project == project),
        key=lambda ref: (ref != around, BY_INTEREST.index(state_of(parts, ref)), ref),
    )
    groups = _groups(starts, near)
    kept = {ref for group in groups for ref in group}
    return GraphView(groups, [edge for edge in edges if kept.issuperset(edge[:2])], len(near) - len(kept))


def _groups(starts: Iterable[Ref], near: Mapping[Ref, list[Ref]]) -> list[list[Ref]]:
    groups: list[list[Ref]] = []
    kept: set[Ref] = set()
    for start in starts:
        group, coming = [], deque([start])
        while coming and len(kept) < MOST_NODES:
            if (ref := coming.popleft()) not in kept:
                kept.add(ref)
                group.append(ref)
                coming += near[ref]
        if group:
            groups.append(group)
    return groups
