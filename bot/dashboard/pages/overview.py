"""The fleet at a glance."""

from collections import Counter

from bot.dashboard.pages.page import PageRequest, RenderedPage
from dispatch.views.fleet import Status
from dispatch.views.history import DAY, WorkResult
from dispatch.views.names import named
from dispatch.views.needs import NeedKind

LISTED = 12
MEANINGS = {
    "running": "Agents are at work.",
    "idle": "Auto-dispatch is off.",
    "paced": "Work is ready, and waits for pull requests to land.",
    "watching": "Work starts as soon as it can.",
}


async def overview(page_request: PageRequest) -> RenderedPage:
    views, visibility = page_request.views, page_request.visibility
    needs = await views.needs.find(visibility)
    status = page_request.status
    projects = status.projects
    only = named("need", page_request.asked["need"], NeedKind) if "need" in page_request.asked else None
    paged = page_request.paged([need for need in needs if only in (None, need.kind)], "need")
    counts, listed = Counter(need.kind for need in needs), {need.ref for need in needs}
    reviews = [need.ref for need in needs if need.kind is NeedKind.REVIEW]
    plans = views.plans.under_way(visibility)
    landings = views.tasks.landings(visibility)
    return page_request.show(
        "Overview",
        "overview.html",
        status=status,
        meaning=_meaning(status),
        problems=status.problems,
        running=status.running,
        queued=status.queued,
        spent=status.spent_today_usd,
        merged=views.history.counts(visibility.projects, page_request.snapshot.now - DAY)[WorkResult.MERGED],
        needs=[views.needs.view(need, visibility) for need in paged.items],
        need_counts=counts,
        review_places={str(ref): place for place, ref in enumerate(reviews, 1)},
        only=only,
        paged=paged,
        in_review=len(landings),
        landings=[(ref, landing) for ref, landing in landings if ref not in listed],
        plans=[plan.progress for ref in plans[:LISTED] if (plan := views.plans.of(ref, visibility))],
        more_plans=len(plans[LISTED:]),
        projects=projects,
        has_listed_projects=views.fleet.has_listed_projects(),
        paced=[project for project in projects if project.paced],
        faulted=[project for project in projects if project.note],
        not_merging=[project for project in projects if project.merging_stopped],
        unadopted=[project for project in projects if project.unadopted],
        ready_label=page_request.settings.labels.ready,
        listed=LISTED,
    )


def _meaning(status: Status) -> str:
    if status.state == "suspending":
        return "Runs in flight are finishing. After them, only targeted work starts."
    if status.suspended:
        return "Only targeted work starts."
    if status.state == "running" and not status.running:
        return "Agents are at work on Projects that you do not see."
    return MEANINGS[status.state]
