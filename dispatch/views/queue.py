"""The queue as people see it, from the same `plan()` that starts work."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from typing_extensions import TypedDict

from dispatch.queue import plan
from dispatch.queue.model import Room
from dispatch.queue.order import Filed
from dispatch.queue.plan import Row as PlannedRow
from dispatch.scheduler.room import Rooms
from dispatch.scheduler.waiting import WaitingWork
from dispatch.settings import DEFAULT_FLOCK, Settings
from dispatch.views.environments import EnvironmentViews
from dispatch.views.filters import Names
from dispatch.views.names import position_named
from dispatch.views.slices import in_slices
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.clock import Clock
from frontier.rules.issue_status import Why
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.service import Frontier

__all__ = ["PlannedRow", "QueueViews", "Row", "row_view"]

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


def row_view(row: PlannedRow, now: float, visibility: Visibility = EVERYTHING) -> Row:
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
        "why": visibility.text(row.why) if row.why.private else row.why.text,
        "code": row.why.code,
        "project": entry.project,
        "flock": entry.flock,
        "machine": entry.pin,
    }


class QueueViews:
    def __init__(
        self,
        waiting: WaitingWork,
        rooms: Rooms,
        frontier: Frontier,
        settings: Callable[[], Settings],
        clock: Clock,
        environments: EnvironmentViews,
    ) -> None:
        self._waiting = waiting
        self._rooms = rooms
        self._frontier = frontier
        self._settings = settings
        self._clock = clock
        self._environments = environments
        self._planned: tuple[object, Sequence[PlannedRow]] = None, ()
        """What `plan()` was last given, and its answer."""

    def __len__(self) -> int:
        return len(self._waiting.queue)

    def __contains__(self, task: Ref) -> bool:
        return str(task) in self._waiting.queue

    def counts(self) -> Counter[str]:
        """How many entries each Project has."""
        return Counter(entry.project for entry in self._waiting.queue)

    def planned(self) -> list[PlannedRow]:
        queue, room, now = self._waiting.queue, self._rooms.now(), self._clock.now()
        machine_order = [list(each) for each in (room.machines, *room.flocks.values())]  # it breaks ties
        if (given := (queue.version(now), room, machine_order)) != self._planned[0]:
            self._planned = given, plan.rows(queue, room, now)
        return self._with_preparations(list(self._planned[1]))

    def waits_by_group(self, room: Room | None = None) -> Iterator[tuple[Why, Sequence[Filed]]]:
        return plan.waits_by_group(self._waiting.queue, room or self._rooms.now(), self._clock.now())

    def open_to(self, machine: str, rows: list[PlannedRow]) -> list[PlannedRow]:
        """Those that are pinned to the Machine, and those whose flock and tags let them run there."""
        settings = self._settings()
        flocks = {flock for flock in (DEFAULT_FLOCK, *settings.flocks) if machine in settings.members(flock)}
        tags = frozenset(settings.machines[machine].tags)
        return [
            row
            for row in rows
            if (
                row.entry.pin == machine
                if row.entry.pin
                else row.entry.flock in flocks and row.entry.tags <= tags
            )
        ]

    async def rows(self) -> list[Row]:
        now = self._clock.now()
        return await in_slices(lambda row: row_view(row, now), self.planned())

    def planned_row(self, task: Ref | str) -> PlannedRow | None:
        """For an Issue or a Turn. None unless it is waiting."""
        row = plan.row(self._waiting.queue, self._rooms.now(), self._clock.now(), str(task))
        return self._with_preparations([row])[0] if row else None

    def _with_preparations(self, rows: list[PlannedRow]) -> list[PlannedRow]:
        """A preparation holds no entry, but the entry's agent will have to wait for it."""
        if not (preparing := self._environments.preparing()):
            return rows

        def noted(row: PlannedRow) -> PlannedRow:
            notes = preparing[row.entry.project].values()
            return row._replace(why=row.why.reworded(row.why.code, lambda text: "; ".join((text, *notes))))

        return [noted(row) if row.entry.project in preparing else row for row in rows]

    def row(self, task: Ref | str, visibility: Visibility = EVERYTHING) -> Row | None:
        row = self.planned_row(task)
        return row_view(row, self._clock.now(), visibility) if row else None

    def position_named(self, text: str) -> int:
        return position_named(text, len(self))

    def filter_names(self) -> Names:
        settings = self._settings()
        flocks, projects = {DEFAULT_FLOCK, *settings.flocks}, self._frontier.projects()
        return {"flock": sorted(flocks), "machine": sorted(settings.machines), "project": sorted(projects)}

    def unadopted(self) -> int:
        """Issues that are missing from the queue because their labels wait for `hostler project adopt`."""
        return sum(project.unadopted for project in self._frontier.projects().values())
