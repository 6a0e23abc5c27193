"""The queue as people see it, from the same `plan()` that starts work."""

from typing_extensions import TypedDict

from dispatch.parts import Parts
from dispatch.queue import plan
from dispatch.settings import DEFAULT_FLOCK
from dispatch.views.filters import Names
from dispatch.views.slices import in_slices
from frontier.rules.levels import Level
from frontier.rules.refs import Ref

Row = TypedDict(
    "Row",
    {
        "pos": int,
        "task": str,
        "lane": str,
        "level": str,
        "was": str | None,
        "where": str,
        "from": str,
        "waited_s": int,
        "why": str,
        "code": str,
        "project": str,
        "flock": str,
        "machine": str | None,
    },
)
LEVELS = {level: str(level) for level in Level}


def planned(parts: Parts) -> list[plan.Row]:
    parts.catch_up()
    return plan.rows(parts.tasks.queue, parts.rooms.now(), parts.core.now())


def row_view(row: plan.Row, now: float) -> Row:
    entry = row.entry
    return {
        "pos": row.pos,
        "task": entry.key,
        "lane": str(entry.lane),
        "level": LEVELS[row.level],
        "was": None if row.was is None else LEVELS[row.was],
        "where": plan.where(entry),
        "from": entry.source,
        "waited_s": max(int(now - entry.since), 0),
        "why": row.why.text,
        "code": row.why.code,
        "project": entry.project,
        "flock": entry.flock,
        "machine": entry.pin,
    }


async def queue_rows(parts: Parts) -> list[Row]:
    now = parts.core.now()
    return await in_slices(lambda row: row_view(row, now), planned(parts))


def row_of(parts: Parts, task: Ref | str) -> Row | None:
    """For an Issue or a Turn. None unless it is waiting."""
    parts.catch_up()
    now = parts.core.now()
    row = plan.row(parts.tasks.queue, parts.rooms.now(), now, str(task))
    return row_view(row, now) if row else None


def filter_names(parts: Parts) -> Names:
    settings = parts.core.settings
    flocks, projects = {DEFAULT_FLOCK, *settings.flocks}, parts.core.frontier.projects()
    return {"flock": sorted(flocks), "machine": sorted(settings.machines), "project": sorted(projects)}


def unadopted(parts: Parts) -> int:
    """Issues that are missing from the queue because their labels wait for `hostler project adopt`."""
    return sum(project.unadopted for project in parts.core.frontier.projects().values())
