"""Merged pull requests, waiting time and spend, for each UTC day."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import median

from dispatch.core import Core
from dispatch.store.history import DAY, Projects, RunsOfADay, merges_by_day, runs_by_day


@dataclass(frozen=True, slots=True)
class HistoryView:
    days: list[date]
    merged: list[float]
    waited_s: list[float]
    """The median wait of the Runs that started that day."""
    spent_usd: list[float]
    median_wait_s: float
    runs: int


def history(core: Core, projects: Projects, length: int) -> HistoryView:
    today = int(core.now() // DAY)
    days = range(today - length + 1, today + 1)
    asked = core.db, projects, days[0] * DAY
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
