"""The Projects, and one Project with its graph and its tasks."""

from typing import NamedTuple

from bot.dashboard import layout
from bot.dashboard.pages.page import Look, Shown
from dispatch.controls.names import named
from dispatch.views.graph import BY_INTEREST, graph, state_of
from frontier.rules.refs import Ref
from frontier.wording import shortened

TITLE_LENGTH = 28


class Node(NamedTuple):
    at: layout.Point
    state: str
    name: str = "Another Project"
    title: str = ""
    short: str = "Not yours to see"
    ref: Ref | None = None
    """Set where it has a page."""


async def projects(look: Look) -> Shown:
    views = [project for project in look.scene.status.projects if look.sight.sees(project.name)]
    return look.show("Projects", "projects.html", paged=look.paged(views), queued=look.scene.queued)


async def project(look: Look) -> Shown:
    parts, scene = look.parts, look.scene
    name = named("project", f"{look.asked['owner']}/{look.asked['repo']}", look.projects)
    around = Ref(name, look.number("around") or 0)
    linked = graph(parts, name, around)
    drawn = layout.lay_out(linked)
    paged = look.paged(_tasks(look, name), "around")
    return look.show(
        name,
        "project.html",
        project=next(view for view in scene.status.projects if view.name == name),
        settings=parts.core.settings.project(name),
        queued=scene.queued[name],
        drawn=drawn,
        box=(layout.WIDTH, layout.HEIGHT),
        nodes=tuple(_node(look, name, ref, at) for ref, at in drawn.places.items()),
        around=around,
        left_out=linked.left_out,
        paged=paged,
        tasks=[
            scene.task(ref, parts.tasks.latest(ref) if stopped else parts.tasks.get(ref))
            for ref, stopped in paged.items
        ],
        ready_label=parts.core.settings.labels.ready,
    )


def _tasks(look: Look, project: str) -> list[tuple[Ref, bool]]:
    """Its open tasks, the busiest first, each with whether it has stopped."""
    places = {row.entry.number: row.pos for row in look.scene.queues.get(project, ())}
    states = {
        each.ref: state_of(look.parts, each.ref) for each in look.parts.core.frontier.standings(project)
    }
    refs = [ref for ref, state in states.items() if state not in ("open", "done")]
    refs.sort(key=lambda ref: (BY_INTEREST.index(states[ref]), places.get(ref.number, 0), ref))
    return [(ref, states[ref] == "stopped") for ref in refs]


def _node(look: Look, project: str, ref: Ref, at: layout.Point) -> Node:
    if not look.sight.sees(ref.project):
        return Node(at, "open")
    title = look.scene.title(str(ref))
    short = shortened(title, TITLE_LENGTH)
    name = str(ref).removeprefix(project) if ref.project == project else str(ref).partition("/")[2]
    has_page = title and ref.project in look.parts.core.frontier.projects()
    return Node(at, state_of(look.parts, ref), name, title, short, ref if has_page else None)
