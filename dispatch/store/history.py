"""What has happened, summed by day."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Integer, cast, func, select
from sqlmodel import col

from dispatch.store.database import Database
from dispatch.store.ledger import MergeRecord
from dispatch.store.projects import unindexed
from dispatch.store.records import Run

Projects = Collection[str] | None
"""None is all of them."""
DAY = 86400


class RunsOfADay(NamedTuple):
    cost_usd: float
    waits: list[int]
    """For how many seconds each Issue's Run waited for its slot."""


def merges_by_day(db: Database, projects: Projects, since: float) -> dict[int, int]:
    query = _by_day(MergeRecord.at, since, func.count()).where(*_among(MergeRecord.project, projects))
    with db.transaction() as connection:
        return {row[0]: row[1] for row in connection.execute(query)}


def runs_by_day(db: Database, projects: Projects, since: float) -> dict[int, RunsOfADay]:
    waits = func.json_group_array(cast(col(Run.waited), Integer)).filter(col(Run.number) > 0)
    query = _by_day(Run.started, since, func.total(Run.cost_usd), waits).where(*_among(Run.project, projects))
    with db.transaction() as connection:
        return {day: RunsOfADay(cost, json.loads(waited)) for day, cost, waited in connection.execute(query)}


def latest_runs(db: Database, projects: Projects, limit: int) -> list[Run]:
    query = select(Run).where(col(Run.ended) > 0, col(Run.number) > 0, *_among(Run.project, projects))
    return db.rows(Run, query.order_by(col(Run.ended).desc()).limit(limit))


def _by_day(when: Any, since: float, *figures: Any) -> Any:
    return select(cast(when / DAY, Integer).label("day"), *figures).where(when >= since).group_by("day")


def _among(project: Any, projects: Projects) -> list[Any]:
    return [] if projects is None else [unindexed(project).in_(projects)]
