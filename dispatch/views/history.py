"""What became of the work, and what it cost: from the ledger, with the Landings and Runs that go on."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from statistics import median

from dispatch.landing.landings import Landings
from dispatch.runs.live import LiveRuns
from dispatch.store import history as stored
from dispatch.store.database import Database
from dispatch.store.history import DAY, Projects, ResultRow
from dispatch.store.ledger import Charge, MergeRecord, spent_since
from dispatch.store.records import Run
from dispatch.task.model import Phase
from dispatch.task.results import WorkResult
from dispatch.task.service import TaskService
from frontier.clock import Clock
from frontier.rules.refs import Ref
from frontier.service import Frontier

__all__ = ["DAY", "HistoryView", "HistoryViews", "Projects", "ResultView", "WorkResult"]

MOST_CACHED = 200
"""Rows of one answer, which is enough for the first pages of History."""


@dataclass(frozen=True, slots=True)
class HistoryView:
    days: list[date]
    merged: list[float]
    waited_s: list[float]
    """The median wait of the Runs that started that day."""
    spent_usd: list[float]
    median_wait_s: float
    runs: int


@dataclass(frozen=True, slots=True)
class ResultView:
    task: str
    title: str
    result: WorkResult
    at: float
    cost_usd: float
    """What the Issue had cost by then, in all its Runs."""
    pull: int | None
    pull_url: str | None
    branch: str
    """What it was merged into."""


class HistoryViews:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        tasks: TaskService,
        landings: Landings,
        runs: LiveRuns,
        clock: Clock,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._tasks = tasks
        self._landings = landings
        self._runs = runs
        self._clock = clock

    def results(
        self, projects: Projects, since: float, only: WorkResult | None = None, limit: int | None = None
    ) -> list[ResultRow]:
        """The latest come first. What is on its way to a merge is listed however old it is."""
        asked = projects, since, only, limit
        if limit is not None and limit <= MOST_CACHED:
            rows = self._db.cached(stored.results, stored.OF_RESULTS, *asked)
        else:
            rows = stored.results(self._db, *asked)
        on_the_way = [row for row in self._on_the_way(projects) if only in (None, row.result)]
        return list(heapq.merge(rows, on_the_way, key=lambda row: -row.at))[:limit]

    def counts(self, projects: Projects, since: float) -> dict[WorkResult, int]:
        counts = Counter(self._db.cached(stored.count_results, stored.OF_RESULTS, projects, since))
        counts.update(row.result for row in self._on_the_way(projects))
        return {result: counts[result] for result in WorkResult}

    def last_result(self, ref: Ref) -> WorkResult | None:
        result = stored.last_result(self._db, *ref)
        return WorkResult(result) if result else None

    def view(self, row: ResultRow) -> ResultView:
        project = self._frontier.projects().get(row.project)
        return ResultView(
            task=str(Ref(row.project, row.number)),
            title=row.title,
            result=WorkResult(row.result),
            at=row.at,
            cost_usd=row.cost_usd,
            pull=row.pull,
            pull_url=f"{project.url}/pull/{row.pull}" if project and row.pull else None,
            branch=row.branch,
        )

    def spent(self, projects: Projects, since: float) -> dict[str, float]:
        """By Project. A live Run counts with its cost so far, as it does toward the daily budget."""
        totals = self._live_costs(projects)
        for project, usd, _ in spent_since(self._db, since):
            if _is_among(project, projects):
                totals[project] += usd
        return {project: round(usd, 9) for project, usd in sorted(totals.items()) if usd}

    def start_of(self, days: int) -> float:
        """When a period of so many UTC days began, of which today is the last."""
        return (self._clock.now() // DAY - days + 1) * DAY

    def by_day(self, projects: Projects, since: float) -> HistoryView:
        days = range(int(since // DAY), int(self._clock.now() // DAY) + 1)
        merged = self._db.cached(stored.merges_by_day, [MergeRecord], projects, since)
        waits = self._db.cached(stored.waits_by_day, [Run], projects, since)
        spent = defaultdict(float, self._db.cached(stored.spend_by_day, [Charge], projects, since))
        spent[days[-1]] += sum(self._live_costs(projects).values())
        every_wait = [seconds for day in days for seconds in waits.get(day, ())]
        return HistoryView(
            days=[datetime.fromtimestamp(day * DAY, UTC).date() for day in days],
            merged=[merged.get(day, 0) for day in days],
            waited_s=[median(waits.get(day, [0])) for day in days],
            spent_usd=[spent[day] for day in days],
            median_wait_s=median(every_wait or [0]),
            runs=len(every_wait),
        )

    def _live_costs(self, projects: Projects) -> defaultdict[str, float]:
        costs: defaultdict[str, float] = defaultdict(float)
        for run in (live.run for live in self._runs.live.values()):
            if run.ended is None and _is_among(run.project, projects):
                costs[run.project] += run.cost_usd
        return costs

    def _on_the_way(self, projects: Projects) -> list[ResultRow]:
        landings, rows = self._landings.views(), []
        for ref, task in self._tasks.open.items():
            if ref in landings:
                result, pull, branch = WorkResult.IN_REVIEW, landings[ref].pull, ""
            elif task.phase is Phase.IN_PLAN:
                result, pull, branch = WorkResult.IN_PLAN, task.pull, task.target or ""
            else:
                continue
            if _is_among(ref.project, projects):
                rows.append(ResultRow(task.updated, *ref, result, task.title, pull, task.spent_usd, branch))
        return sorted(rows, key=lambda row: -row.at)


def _is_among(project: str, projects: Projects) -> bool:
    return projects is None or project in projects
