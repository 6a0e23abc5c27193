"""The fleet at a glance."""

from bot.dashboard.pages.page import PageRequest, RenderedPage
from dispatch.views.tasks import needing_a_person

LISTED = 12
UNTOLD = "the fleet has a problem that may hold work; the operator can see it"


async def overview(page_request: PageRequest) -> RenderedPage:
    status, visibility, parts = page_request.snapshot.status, page_request.visibility, page_request.parts
    projects = [project for project in status.projects if visibility.sees(project.name)]
    waiting = status.needs_a_person if visibility.whole else needing_a_person(parts, visibility.projects)
    landings = [(ref, view) for ref, view in parts.landings.views().items() if visibility.sees(ref.project)]
    return page_request.show(
        "Overview",
        "overview.html",
        status=status,
        problems=status.problems if visibility.whole else [UNTOLD] * bool(status.problems),
        running=[run for run in status.running if visibility.sees(run.project)],
        queued=sum(page_request.snapshot.queued[each.name] for each in projects),
        spent=status.spent_today_usd if visibility.whole else sum(each.spent_today_usd for each in projects),
        waiting=waiting,
        landings=sorted(landings),
        projects=projects,
        paced=[project for project in projects if project.paced],
        faulted=[project for project in projects if project.note],
        not_merging=[project for project in projects if project.merging_stopped],
        unadopted=[project for project in projects if project.unadopted],
        ready_label=parts.core.settings.labels.ready,
        listed=LISTED,
    )
