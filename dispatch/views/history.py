"""Merged pull requests, waiting time and spend, for each UTC day."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import median

from dispatch.store.database import Database
from dispatch.store.history import DAY, Projects, RunsOfADay, latest_runs, merges_by_day, runs_by_day
from dispatch.views.runs import RunView, run_view
from frontier.clock import Clock


@dataclass(frozen=True, slots=True)
class HistoryView:
    days: list[date]
    merged: list[float]
    waited_s: list[float]
    """The median wait of the Runs that started that day."""
    spent_usd: list[float]
    median_wait_s: float
    runs: int


class HistoryViews:
    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    def latest_runs(self, projects: Projects, limit: int) -> list[RunView]:
        return [run_view(run) for run in latest_runs(self._db, projects, limit)]

    def by_day(self, projects: Projects, length: int) -> HistoryView:
        today = int(self._clock.now() // DAY)
        days = range(today - length + 1, today + 1)
        asked = self._db, projects, days[0] * DAY
        merged, by_day = merges_by_day(*asked), runs_by_day(*asked)
        runs = [by_day.get(day, RunsOfADay(0, [])) for day in days]
        waits = [seconds for each in runs for seconds in each.waits]
        return HistoryView(
            days=[datetime.fromtimestamp(day * DAY, UTC).date() for day in days],
            merged=[merged.get(day, 0) for day in days],
            waited_s=[median(each.waits or [0]) for each in runs],
            spent_usd=[each.cost_usd for each in runs],
            median_wait_s=median(waits or [0]),
            runs=len(waits),
        )
