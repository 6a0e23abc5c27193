"""Which Issues of a Project wait for which, cut down to what can be drawn."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from dispatch.views.tasks import TaskViews
from frontier.rules.refs import Ref
from frontier.service import Frontier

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


class GraphViews:
    def __init__(self, frontier: Frontier, tasks: TaskViews) -> None:
        self._frontier = frontier
        self._tasks = tasks

    def of(self, project: str, around: Ref | None = None) -> GraphView:
        """The Issues nearest to `around`, and then those nearest to the work in hand."""
        issues = [each for each in self._frontier.issue_statuses(project) if each.open]
        edges = [Edge(blocker, each.ref, False) for each in issues for blocker in each.blockers]
        edges += [Edge(each.ref, each.parent, True) for each in issues if each.parent]
        near: dict[Ref, list[Ref]] = defaultdict(list)
        for first, then, _ in edges:
            near[first].append(then)
            near[then].append(first)
        starts = sorted(
            (ref for ref in near if ref.project == project),
            key=lambda ref: (ref != around, BY_INTEREST.index(self._tasks.state(ref)), ref),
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
