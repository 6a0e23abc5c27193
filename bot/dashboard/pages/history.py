"""What the fleet has done, by day."""

from bot.dashboard.formats import duration
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.plots import plot
from dispatch.controls.names import named
from dispatch.store.history import latest_runs
from dispatch.views import history as views
from frontier.wording import UNITS, dollars

LENGTHS = (7, 30, 90)
LISTED = 25


async def history(page_request: PageRequest) -> RenderedPage:
    core, asked = page_request.parts.core, page_request.asked.get("project")
    project = named("project", asked, page_request.projects) if asked else None
    projects = [project] if project else page_request.visibility.projects
    length = next((each for each in LENGTHS if each == page_request.number("days")), 30)
    past = views.history(core, projects, length)
    unit = next((size for _, size in UNITS if max(past.waited_s) >= size), 1)
    return page_request.show(
        "History",
        "history.html",
        past=past,
        merged=plot(past.days, past.merged, "{:.0f}".format),
        waited=plot(past.days, past.waited_s, duration, unit),
        spent=plot(past.days, past.spent_usd, lambda usd: dollars(usd).removesuffix(".00")),
        runs=latest_runs(core.db, projects, LISTED),
        project=project,
        length=length,
        lengths=LENGTHS,
    )
