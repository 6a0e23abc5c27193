"""What has happened: how work ended, and sums by day."""

import json
from typing import Any, NamedTuple

from sqlalchemy import Integer, and_, cast, exists, func, literal, select, union_all
from sqlalchemy.orm import aliased
from sqlmodel import col

from dispatch.store.database import Database
from dispatch.store.ledger import Charge, MergeRecord, UnmergedRecord
from dispatch.store.projects import unindexed
from dispatch.store.records import Run

Projects = frozenset[str] | None
"""None is all of them."""
DAY = 86400


class ResultRow(NamedTuple):
    at: float
    project: str
    number: int
    result: str
    title: str
    pull: int | None
    cost_usd: float
    branch: str


def _all_results() -> Any:
    """Every merge, and the last word on each piece of work that did not merge."""
    own, later, merge = UnmergedRecord, aliased(UnmergedRecord), MergeRecord
    same_work = and_(*(getattr(later, key) == getattr(own, key) for key in ("project", "number", "work")))
    replaced = exists().where(same_work, col(later.at) > own.at)
    merged_since = exists().where(col(merge.project) == own.project, col(merge.pull) == own.pull)

    def columns(table: Any, **others: Any) -> list[Any]:
        return [
            others[name].label(name) if name in others else getattr(table, name) for name in ResultRow._fields
        ]

    return union_all(
        select(*columns(merge, result=literal("merged"))),
        select(*columns(own, branch=literal(""))).where(~replaced, ~merged_since),
    ).subquery()


_RESULTS = _all_results()
OF_RESULTS = MergeRecord, UnmergedRecord
"""The tables that results are read from."""


def results(
    db: Database, projects: Projects, since: float, result: str | None = None, limit: int | None = None
) -> list[ResultRow]:
    """The latest come first."""
    rows = _RESULTS.c
    query = select(_RESULTS).where(rows.at >= since, *_among(rows.project, projects))
    query = query.where(rows.result == result) if result else query
    with db.transaction() as connection:
        return list(map(ResultRow._make, connection.execute(query.order_by(rows.at.desc()).limit(limit))))


def count_results(db: Database, projects: Projects, since: float) -> dict[str, int]:
    rows = _RESULTS.c
    query = select(rows.result, func.count()).where(rows.at >= since, *_among(rows.project, projects))
    return _pairs(db, query.group_by(rows.result))


def last_result(db: Database, project: str, number: int) -> str | None:
    query = select(_RESULTS.c.result).filter_by(project=project, number=number)
    with db.transaction() as connection:
        return connection.scalar(query.order_by(_RESULTS.c.at.desc()))


def merges_by_day(db: Database, projects: Projects, since: float) -> dict[int, int]:
    return _pairs(
        db, _by_day(MergeRecord.at, since, func.count()).where(*_among(MergeRecord.project, projects))
    )


def spend_by_day(db: Database, projects: Projects, since: float) -> dict[int, float]:
    return _pairs(
        db, _by_day(Charge.at, since, func.total(Charge.usd)).where(*_among(Charge.project, projects))
    )


def waits_by_day(db: Database, projects: Projects, since: float) -> dict[int, list[int]]:
    """For how many seconds each Issue's Run waited for its slot."""
    waits = func.json_group_array(cast(col(Run.waited), Integer))
    query = _by_day(Run.started, since, waits).where(col(Run.number) > 0, *_among(Run.project, projects))
    return {day: json.loads(waited) for day, waited in _pairs(db, query).items()}


def _pairs(db: Database, query: Any) -> dict[Any, Any]:
    with db.transaction() as connection:
        return {row[0]: row[1] for row in connection.execute(query)}


def _by_day(when: Any, since: float, figure: Any) -> Any:
    return select(cast(when / DAY, Integer).label("day"), figure).where(when >= since).group_by("day")


def _among(project: Any, projects: Projects) -> list[Any]:
    return [] if projects is None else [unindexed(project).in_(projects)]
