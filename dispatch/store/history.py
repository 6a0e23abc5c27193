"""What has happened, summed by day."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Integer, cast, func, select
from sqlmodel import col

from dispatch.store.database import Database
from dispatch.store.landings import LandingRow
from dispatch.store.records import Run

Projects = Collection[str] | None
"""None is all of them."""
DAY = 86400


def merges_by_day(db: Database, projects: Projects, since: float) -> dict[int, float]:
    merged = func.json_extract(LandingRow.facts, "$.merged_at")
    return _by_day(db, func.count(), merged, since, _among(LandingRow.project, projects))


def spend_by_day(db: Database, projects: Projects, since: float) -> dict[int, float]:
    return _by_day(db, func.total(Run.cost_usd), col(Run.started), since, _among(Run.project, projects))


def waits_by_day(db: Database, projects: Projects, since: float) -> list[tuple[int, float]]:
    """How long each Issue's Run waited for its slot."""
    query = select(_day(col(Run.started)), col(Run.waited))
    query = query.where(col(Run.started) >= since, col(Run.number) > 0, *_among(Run.project, projects))
    with db.transaction() as connection:
        return [(day, waited) for day, waited in connection.execute(query)]


def latest_runs(db: Database, projects: Projects, limit: int) -> list[Run]:
    query = select(Run).where(col(Run.ended) > 0, col(Run.number) > 0, *_among(Run.project, projects))
    return db.rows(Run, query.order_by(col(Run.ended).desc()).limit(limit))


def _by_day(db: Database, figure: Any, when: Any, since: float, filters: list[Any]) -> dict[int, float]:
    day = _day(when).label("day")
    with db.transaction() as connection:
        rows = connection.execute(select(day, figure).where(when >= since, *filters).group_by("day"))
        return {row[0]: row[1] for row in rows}


def _day(when: Any) -> Any:
    return cast(when / DAY, Integer)


def _among(column: Any, projects: Projects) -> list[Any]:
    return [] if projects is None else [column.in_(projects)]
