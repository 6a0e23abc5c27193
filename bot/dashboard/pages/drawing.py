"""A graph of Issues, made ready for its template."""

from typing import NamedTuple

from bot.dashboard import layout
from bot.dashboard.pages.page import PageRequest
from dispatch.views.graph import Edge, GraphView
from frontier.rules.refs import Ref
from frontier.wording import shortened

TITLE_LENGTH = 28
OF_PULL_REQUESTS = ("pull_request", "merged", "closed_unmerged")


class Node(NamedTuple):
    at: layout.Point
    state: str
    name: str = "Another Project"
    title: str = ""
    short: str = "Not yours to see"
    ref: Ref | None = None
    """Set where it has a page."""


class Drawing(NamedTuple):
    nodes: tuple[Node, ...]
    curves: tuple[tuple[Edge, str], ...]
    size: layout.Point
    around: Ref
    """The Issue to stand out. Those of its Project go by their numbers alone."""
    left_out: int
    box: layout.Point = layout.Point(layout.WIDTH, layout.HEIGHT)


def draw(page_request: PageRequest, graph: GraphView, around: Ref) -> Drawing:
    placed = layout.lay_out(graph)
    nodes = tuple(_node(page_request, around.project, ref, at) for ref, at in placed.places.items())
    return Drawing(nodes, placed.curves, placed.size, around, graph.left_out)


def _node(page_request: PageRequest, project: str, ref: Ref, at: layout.Point) -> Node:
    if not page_request.visibility.sees(ref.project):
        return Node(at, "hidden")
    title, state = page_request.views.tasks.title(ref), page_request.snapshot.state(ref)
    owner = project.partition("/")[0]
    name = f"#{ref.number}" if ref.project == project else str(ref).removeprefix(f"{owner}/")
    watched = ref.project in page_request.snapshot.dispatcher.frontier.projects()
    has_page = title and watched and state not in OF_PULL_REQUESTS
    return Node(at, state, name, title, shortened(title, TITLE_LENGTH), ref if has_page else None)
