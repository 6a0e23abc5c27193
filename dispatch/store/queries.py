"""Questions about Tasks and Runs that take more than an equality."""

from collections.abc import Collection

from sqlalchemy import delete, func, or_, select
from sqlmodel import col

from dispatch.store.database import Database
from dispatch.store.records import Fact, Phase, Run, Task
from frontier.rules.refs import Ref

CONCLUDED = col(Task.phase).in_([Phase.STOPPED, Phase.DONE])


def open_tasks(db: Database) -> list[Task]:
    return db.rows(Task, select(Task).where(or_(~CONCLUDED, col(Task.approved_at).is_not(None))))


def concluded_tasks(
    db: Database, projects: Collection[str] | None, limit: int, phase: Phase | None = None
) -> list[Task]:
    query = select(Task).where(col(Task.phase) == phase if phase else CONCLUDED)
    if projects is not None:
        query = query.where(col(Task.project).in_(projects))
    return db.rows(Task, query.order_by(col(Task.updated).desc()).limit(limit))


def runs_of(db: Database, ref: Ref) -> list[Run]:
    """Oldest first."""
    query = select(Run).filter_by(project=ref.project, number=ref.number)
    return db.rows(Run, query.order_by(col(Run.started)))


def last_ended(db: Database, ref: Ref) -> float | None:
    return max((run.ended for run in runs_of(db, ref) if run.ended), default=None)


def spent_on(db: Database, ref: Ref) -> float:
    query = select(func.total(Run.cost_usd)).where(
        col(Run.project) == ref.project, col(Run.number) == ref.number
    )
    with db.transaction() as connection:
        return float(connection.execute(query).scalar_one())


def costs_since(db: Database, since: float) -> list[tuple[float, str, float]]:
    """When each Run ended, its Project and its cost, oldest first."""
    query = select(col(Run.ended), col(Run.project), col(Run.cost_usd))
    query = query.where(col(Run.ended) > since, col(Run.cost_usd) > 0).order_by(col(Run.ended))
    with db.transaction() as connection:
        return [(ended or 0, project, cost) for ended, project, cost in connection.execute(query)]


def run_totals(db: Database) -> list[tuple[str | None, int, float]]:
    """For each outcome, how many Runs have ended with it and what they cost."""
    query = select(col(Run.outcome), func.count(), func.total(Run.cost_usd)).where(col(Run.ended) > 0)
    with db.transaction() as connection:
        return [(*row,) for row in connection.execute(query.group_by(col(Run.outcome)))]


def runs_to_prune(db: Database, before: float, limit: int) -> list[Run]:
    return db.rows(Run, select(Run).where(col(Run.ended) < before, ~col(Run.deleted)).limit(limit))


def forget_facts(db: Database, kind: str, before: float) -> None:
    with db.transaction() as connection:
        connection.execute(delete(Fact).where(col(Fact.kind) == kind, col(Fact.at) < before))
