"""What the fleet has done, by day."""

from bot.dashboard.formats import duration
from bot.dashboard.pages.page import Look, Shown
from bot.dashboard.plots import plot
from dispatch.controls.names import named
from dispatch.store.history import latest_runs
from dispatch.views import history as views
from frontier.wording import UNITS, dollars

LENGTHS = (7, 30, 90)
LISTED = 25


async def history(look: Look) -> Shown:
    core, asked = look.parts.core, look.asked.get("project")
    project = named("project", asked, look.projects) if asked else None
    projects = [project] if project else look.sight.projects
    length = next((each for each in LENGTHS if each == look.number("days")), 30)
    past = views.history(core, projects, length)
    unit = next((size for _, size in UNITS if max(past.waited_s) >= size), 1)
    return look.show(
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
