"""Which Issues wait for which, across repositories, cut down to what can be drawn."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from dispatch.views.tasks import TaskViews
from dispatch.views.visibility import Visibility
from frontier.rules.graph import DependencyGraph
from frontier.rules.refs import Ref
from frontier.service import Frontier

MOST_NODES = 60
BY_INTEREST = (
    "running",
    "needs_info",
    "paused",
    "stopped",
    "in_review",
    "queued",
    "plan",
    "blocked",
    "in_plan",
)


class Edge(NamedTuple):
    first: Ref
    then: Ref
    """It waits for `first`."""
    part: bool
    """`first` is a sub-issue of `then`, and not its blocker."""


@dataclass(frozen=True, slots=True)
class GraphView:
    groups: tuple[tuple[Ref, ...], ...]
    """Issues that are linked to each other, the busiest group first."""
    edges: tuple[Edge, ...]
    left_out: int


def interest(state: str) -> int:
    """Lower for work that is further along or needs a person."""
    return BY_INTEREST.index(state) if state in BY_INTEREST else len(BY_INTEREST)


class GraphViews:
    def __init__(self, frontier: Frontier, tasks: TaskViews) -> None:
        self._frontier = frontier
        self._tasks = tasks

    def of(self, project: str, visibility: Visibility, around: Ref | None = None) -> GraphView:
        """The Issues nearest to `around`, and then those nearest to the Project's work in hand."""
        edges_at = partial(_edges_at, graph=self._frontier.graph, visibility=visibility)
        own = {each.ref for each in self._frontier.issue_statuses(project) if each.open}
        linked = [ref for ref in own.union(filter(None, [around])) if any(edges_at(ref))]
        linked.sort(key=lambda ref: (ref != around, interest(self._tasks.state(ref)), ref))
        return _explore(linked, edges_at)

    def of_plan(self, plan: Ref, visibility: Visibility) -> GraphView:
        """A plan, its descendants and their blockers. Only the last parts have arrows to their plans."""
        graph = self._frontier.graph
        members = {plan, *(each.ref for each in self._frontier.plans.tree.descendants(plan))}
        edges = {
            edge for ref in members for edge in _edges_at(ref, graph, visibility) if edge.then in members
        }
        awaited = {edge.first for edge in edges if not edge.part}
        near: defaultdict[Ref, list[Edge]] = defaultdict(list)
        for edge in edges:
            near[edge.first].append(edge)
            near[edge.then].append(edge)
        whole = _explore([plan], near.__getitem__)
        return replace(
            whole, edges=tuple(edge for edge in whole.edges if not (edge.part and edge.first in awaited))
        )


def _edges_at(ref: Ref, graph: DependencyGraph, visibility: Visibility) -> Iterator[Edge]:
    """A hidden Issue is drawn only where a visible one names it, and leads nowhere."""
    if not visibility.sees(ref.project):
        return
    if verdict := graph.verdicts.get(ref):
        yield from (Edge(blocker.ref, ref, False) for blocker in verdict.blockers)
        yield from (Edge(child, ref, True) for child in verdict.children)
        if parent := graph.known.issues[ref].parent:
            yield Edge(ref, parent, True)
    for other in graph.resting_on(ref):
        if visibility.sees(other.project) and any(each.ref == ref for each in graph.verdicts[other].blockers):
            yield Edge(ref, other, False)


def _explore(starts: Iterable[Ref], edges_at: Callable[[Ref], Iterable[Edge]]) -> GraphView:
    """Breadth first, so that what is left out is what lies furthest from the first starts."""
    groups: list[tuple[Ref, ...]] = []
    edges: set[Edge] = set()
    reached: set[Ref] = set()
    for start in starts:
        group, coming = [], deque([start])
        while coming:
            if (ref := coming.popleft()) in reached:
                continue
            near = sorted(edges_at(ref))
            coming += (each for edge in near for each in (edge.first, edge.then))
            reached.add(ref)
            if len(reached) <= MOST_NODES:
                group.append(ref)
                edges.update(near)
        if group:
            groups.append(tuple(group))
    kept = {ref for group in groups for ref in group}
    drawn = sorted(edge for edge in edges if kept.issuperset(edge[:2]))
    return GraphView(tuple(groups), tuple(drawn), len(reached - kept))
