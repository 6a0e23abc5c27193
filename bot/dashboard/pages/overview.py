"""The fleet at a glance."""

from bot.dashboard.pages.page import PageRequest, RenderedPage

LISTED = 12


async def overview(page_request: PageRequest) -> RenderedPage:
    status = page_request.status
    projects = status.projects
    return page_request.show(
        "Overview",
        "overview.html",
        status=status,
        problems=status.problems,
        running=status.running,
        queued=status.queued,
        spent=status.spent_today_usd,
        waiting=status.needs_a_person,
        landings=page_request.views.tasks.landings(page_request.visibility),
        projects=projects,
        paced=[project for project in projects if project.paced],
        faulted=[project for project in projects if project.note],
        not_merging=[project for project in projects if project.merging_stopped],
        unadopted=[project for project in projects if project.unadopted],
        ready_label=page_request.settings.labels.ready,
        listed=LISTED,
    )
