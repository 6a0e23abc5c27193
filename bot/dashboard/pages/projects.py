"""The Projects, and one Project with its graph and its tasks."""

from bot.dashboard.pages.drawing import draw
from bot.dashboard.pages.page import PageRequest, RenderedPage
from dispatch.views.graph import BY_INTEREST, interest
from dispatch.views.names import named
from frontier.rules.refs import Ref


async def projects(page_request: PageRequest) -> RenderedPage:
    return page_request.show(
        "Projects",
        "projects.html",
        paged=page_request.paged(page_request.status.projects),
        queued=page_request.snapshot.queued,
    )


async def project(page_request: PageRequest) -> RenderedPage:
    snapshot = page_request.snapshot
    name = named(
        "project", f"{page_request.asked['owner']}/{page_request.asked['repo']}", page_request.projects
    )
    around = Ref(name, page_request.number("around") or 0)
    linked = page_request.views.graphs.of(name, page_request.visibility, around)
    paged = page_request.paged(_tasks(page_request, name), "around")
    return page_request.show(
        name,
        "project.html",
        project=next(view for view in page_request.status.projects if view.name == name),
        settings=page_request.settings.project(name),
        environment=page_request.views.environments.of(name),
        queued=snapshot.queued[name],
        drawing=draw(page_request, linked, around),
        paged=paged,
        tasks=[(snapshot.task(ref, page_request.visibility), snapshot.state(ref)) for ref in paged.items],
        ready_label=page_request.settings.labels.ready,
    )


def _tasks(page_request: PageRequest, project: str) -> list[Ref]:
    """Its open tasks, the busiest first."""
    places = {row.entry.number: row.pos for row in page_request.snapshot.queues.get(project, ())}
    states = {
        each.ref: page_request.snapshot.state(each.ref)
        for each in page_request.snapshot.dispatcher.frontier.issue_statuses(project)
    }
    refs = [ref for ref, state in states.items() if state in BY_INTEREST]
    refs.sort(key=lambda ref: (interest(states[ref]), places.get(ref.number, 0), ref))
    return refs
