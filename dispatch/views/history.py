"""Merged pull requests, waiting time and spend, for each UTC day."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import median

from dispatch.core import Core
from dispatch.store.history import DAY, Projects, merges_by_day, spend_by_day, waits_by_day


@dataclass(frozen=True, slots=True)
class History:
    days: list[date]
    merged: list[float]
    waited_s: list[float]
    """The median wait of the Runs that started that day."""
    spent_usd: list[float]
    median_wait_s: float
    runs: int


def history(core: Core, projects: Projects, length: int) -> History:
    today = int(core.now() // DAY)
    days = range(today - length + 1, today + 1)
    asked = core.db, projects, days[0] * DAY
    merged, spent, waits = merges_by_day(*asked), spend_by_day(*asked), waits_by_day(*asked)
    waited = defaultdict(list)
    for day, seconds in waits:
        waited[day].append(seconds)
    return History(
        days=[datetime.fromtimestamp(day * DAY, UTC).date() for day in days],
        merged=[merged.get(day, 0) for day in days],
        waited_s=[median(waited[day] or [0]) for day in days],
        spent_usd=[spent.get(day, 0) for day in days],
        median_wait_s=median([seconds for _, seconds in waits] or [0]),
        runs=len(waits),
    )
