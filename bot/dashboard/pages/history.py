"""What the fleet has done, by day."""

from bot.dashboard.formats import duration
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.plots import plot
from dispatch.views.names import named
from frontier.wording import UNITS, dollars

LENGTHS = (7, 30, 90)
LISTED = 25


async def history(page_request: PageRequest) -> RenderedPage:
    views, asked = page_request.views.history, page_request.asked.get("project")
    project = named("project", asked, page_request.projects) if asked else None
    projects = [project] if project else page_request.visibility.projects
    length = next((each for each in LENGTHS if each == page_request.number("days")), 30)
    past = views.by_day(projects, length)
    unit = next((size for _, size in UNITS if max(past.waited_s) >= size), 1)
    return page_request.show(
        "History",
        "history.html",
        past=past,
        merged=plot(past.days, past.merged, "{:.0f}".format),
        waited=plot(past.days, past.waited_s, duration, unit),
        spent=plot(past.days, past.spent_usd, lambda usd: dollars(usd).removesuffix(".00")),
        runs=views.latest_runs(projects, LISTED),
        project=project,
        length=length,
        lengths=LENGTHS,
    )
