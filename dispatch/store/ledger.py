"""What was spent, and how work ended. Rows are only ever added: triggers refuse any other change."""

from sqlalchemy import Index, bindparam, func, select
from sqlmodel import Field, SQLModel, col

from dispatch.store.database import Database
from dispatch.store.projects import project_column, unindexed
from dispatch.store.records import Run
from frontier.rules.refs import Ref


class Charge(SQLModel, table=True):
    __table_args__ = (Index("charges_of_issue", "project", "number"),)

    id: int | None = Field(default=None, primary_key=True)
    project: str = project_column()
    number: int
    """The Issue, or zero for a Turn."""
    run: str
    at: float = Field(index=True)
    usd: float


class MergeRecord(SQLModel, table=True):
    __tablename__ = "merge_record"

    project: str = project_column(primary_key=True)
    pull: int = Field(primary_key=True)
    number: int
    """The Issue."""
    title: str
    branch: str
    """What it was merged into."""
    at: float = Field(index=True)
    cost_usd: float
    """What the Issue had cost by then."""


class UnmergedRecord(SQLModel, table=True):
    """Work on an Issue that ended with no merge. A later row for the same work replaces it in History."""

    __tablename__ = "unmerged_record"

    project: str = project_column(primary_key=True)
    number: int = Field(primary_key=True)
    work: str = Field(primary_key=True)
    """The checkout that it was done in, or empty where a new store found only its pull request."""
    result: str = Field(primary_key=True)
    title: str
    pull: int | None
    at: float = Field(index=True)
    cost_usd: float
    """What the Issue had cost by then."""


_SPENT_ON = select(func.total(Charge.usd)).where(
    col(Charge.project) == bindparam("project"), col(Charge.number) == bindparam("number")
)


def charge(db: Database, run: Run, usd: float, at: float) -> None:
    if usd:
        db.append(Charge(project=run.project, number=run.number, run=run.id, at=at, usd=usd))


def spent_on(db: Database, ref: Ref) -> float:
    with db.transaction() as connection:
        return float(connection.execute(_SPENT_ON, ref._asdict()).scalar_one())


def spent_since(db: Database, since: float) -> list[tuple[str, float, float]]:
    """For each Project: what it has spent, and when the first of those charges was made."""
    query = select(col(Charge.project), func.total(Charge.usd), func.min(Charge.at))
    query = query.where(col(Charge.at) > since).group_by(unindexed(Charge.project))
    with db.transaction() as connection:
        return [(*row,) for row in connection.execute(query)]
