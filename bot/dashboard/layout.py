"""Places a dependency graph: what comes first is on the left. Pure."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from dispatch.views.graph import Edge, GraphView
from frontier.rules.refs import Ref

WIDTH, HEIGHT = 196, 46
ACROSS, DOWN = WIDTH + 48, HEIGHT + 12
MARGIN = 16


class Point(NamedTuple):
    x: int
    y: int


@dataclass(frozen=True)
class Layout:
    places: dict[Ref, Point]
    curves: tuple[tuple[Edge, str], ...]
    size: Point


@lru_cache(64)
def lay_out(graph: GraphView) -> Layout:
    before: dict[Ref, list[Ref]] = defaultdict(list)
    for edge in graph.edges:
        before[edge.then].append(edge.first)
    places: dict[Ref, Point] = {}
    top = MARGIN
    for group in graph.groups:
        cells = _cells(group, before)
        places |= {ref: Point(MARGIN + x * ACROSS, top + y * DOWN) for ref, (x, y) in cells.items()}
        top += (1 + max(y for _, y in cells.values())) * DOWN + MARGIN
    curves = tuple((edge, _curve(places[edge.first], places[edge.then])) for edge in graph.edges)
    right = max((place.x for place in places.values()), default=0) + WIDTH + MARGIN
    return Layout(places, curves, Point(right, top - DOWN + HEIGHT))


def _cells(group: tuple[Ref, ...], before: dict[Ref, list[Ref]]) -> dict[Ref, Point]:
    """A column at a time, each Issue as near as it can be to the rows of what it waits for."""
    cells: dict[Ref, Point] = {}
    left, column = set(group), 0
    while left:
        free = [ref for ref in left if left.isdisjoint(before[ref])] or [min(left)]  # the latter in a cycle
        wishes = {ref: fmean([cells[each].y for each in before[ref] if each in cells] or [0]) for ref in free}
        row = -1
        for ref in sorted(free, key=lambda ref: (wishes[ref], ref)):
            row = max(row + 1, round(wishes[ref]))
            cells[ref] = Point(column, row)
        left.difference_update(free)
        column += 1
    return cells


def _curve(first: Point, then: Point) -> str:
    (x, y), (to_x, to_y) = (first.x + WIDTH, first.y + HEIGHT // 2), (then.x - 2, then.y + HEIGHT // 2)
    bend = (ACROSS - WIDTH) // 2
    if then.x == first.x + ACROSS:
        return f"M{x} {y}C{x + bend} {y} {to_x - bend} {to_y} {to_x} {to_y}"
    # Along the gap between two rows, so that it does not seem to end at an Issue on its way.
    gap = y + DOWN // 2 * (1 if to_y >= y else -1)
    turn = to_x - 2 * bend + 2
    return (
        f"M{x} {y}C{x + bend} {y} {x + bend} {gap} {x + 2 * bend} {gap}"
        f"H{turn}C{turn + bend} {gap} {to_x - bend} {to_y} {to_x} {to_y}"
    )
