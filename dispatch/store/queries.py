"""Questions about Runs that take more than an equality."""

from sqlalchemy import bindparam, func, select
from sqlmodel import col

from dispatch.store.database import Database
from dispatch.store.records import Run
from frontier.rules.refs import Ref

_RUNS_OF = (
    select(Run).filter_by(project=bindparam("project"), number=bindparam("number")).order_by(col(Run.started))
)


def runs_of(db: Database, ref: Ref) -> list[Run]:
    """Oldest first."""
    return db.rows(Run, _RUNS_OF, ref._asdict())


def last_ended(db: Database, ref: Ref) -> float | None:
    return max((run.ended for run in runs_of(db, ref) if run.ended), default=None)


def run_totals(db: Database) -> list[tuple[str | None, int, float]]:
    """For each outcome, how many Runs have ended with it and what they cost."""
    query = select(col(Run.outcome), func.count(), func.total(Run.cost_usd)).where(col(Run.ended) > 0)
    with db.transaction() as connection:
        return [(*row,) for row in connection.execute(query.group_by(col(Run.outcome)))]


def runs_to_prune(db: Database, before: float, limit: int) -> list[Run]:
    return db.rows(Run, select(Run).where(col(Run.ended) < before, ~col(Run.deleted)).limit(limit))
