"""The table of Tasks. Only `dispatch.task.service` may import it."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import JSON, select
from sqlmodel import Field, SQLModel, col

from dispatch.store.database import Database
from dispatch.store.projects import project_column


class TaskRow(SQLModel, table=True):
    __tablename__ = "task"

    project: str = project_column(primary_key=True)
    number: int = Field(primary_key=True)
    phase: str
    open: bool = Field(index=True)
    updated: float = Field(index=True)
    document: dict[str, Any] = Field(sa_type=JSON)
    """The rest of the Task."""


def concluded_rows(
    db: Database, projects: Collection[str] | None, phases: Collection[str], limit: int
) -> list[TaskRow]:
    query = select(TaskRow).where(col(TaskRow.phase).in_(phases))
    if projects is not None:
        query = query.where(col(TaskRow.project).in_(projects))
    return db.rows(TaskRow, query.order_by(col(TaskRow.updated).desc()).limit(limit))
