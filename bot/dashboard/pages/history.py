"""What became of the work and what it cost, as a list and by day."""

from bot.dashboard.formats import duration
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.plots import plot
from dispatch.views.history import WorkResult
from dispatch.views.names import named
from frontier.wording import UNITS, dollars

LENGTHS = (7, 30, 90, 365)


async def history(page_request: PageRequest) -> RenderedPage:
    views, asked = page_request.views.history, page_request.asked
    project = named("project", asked["project"], page_request.projects) if "project" in asked else None
    projects = frozenset([project]) if project else page_request.visibility.projects
    only = WorkResult(named("result", asked["result"], WorkResult)) if "result" in asked else None
    length = next((each for each in LENGTHS if each == page_request.number("days")), 30)
    since = views.start_of(length)
    past, counts = views.by_day(projects, since), views.counts(projects, since)
    paged = page_request.paged(
        range(counts[only] if only else sum(counts.values())), "project", "days", "result"
    )
    rows = views.results(projects, since, only, paged.first - 1 + len(paged.items))[paged.first - 1 :]
    unit = next((size for _, size in UNITS if max(past.waited_s) >= size), 1)
    return page_request.show(
        "History",
        "history.html",
        past=past,
        merged=plot(past.days, past.merged, "{:.0f}".format),
        waited=plot(past.days, past.waited_s, duration, unit),
        spent=plot(past.days, past.spent_usd, lambda usd: dollars(usd).removesuffix(".00")),
        results=list(map(views.view, rows)),
        counts=counts,
        only=only,
        paged=paged,
        project=project,
        length=length,
        lengths=LENGTHS,
    )
