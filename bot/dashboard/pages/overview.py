"""The fleet at a glance."""

from bot.dashboard.pages.page import Look, Shown
from dispatch.views.tasks import needing_a_person

LISTED = 12
UNTOLD = "the fleet has a problem that may hold work; the operator can see it"


async def overview(look: Look) -> Shown:
    status, sight, parts = look.scene.status, look.sight, look.parts
    projects = [project for project in status.projects if sight.sees(project.name)]
    waiting = status.needs_a_person if sight.whole else needing_a_person(parts, sight.projects)
    landings = [(ref, view) for ref, view in parts.landings.views().items() if sight.sees(ref.project)]
    return look.show(
        "Overview",
        "overview.html",
        status=status,
        problems=status.problems if sight.whole else [UNTOLD] * bool(status.problems),
        running=[run for run in status.running if sight.sees(run.project)],
        queued=sum(look.scene.queued[each.name] for each in projects),
        spent=status.spent_today_usd if sight.whole else sum(each.spent_today_usd for each in projects),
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
