"""The tables of Landings, and of the merges whose checks are still watched."""

from typing import Any

from sqlalchemy import JSON, Index, bindparam, select
from sqlmodel import Field, SQLModel

from dispatch.store.projects import project_column


class LandingRow(SQLModel, table=True):
    __tablename__ = "landings"
    __table_args__ = (Index("landings_by_pull", "project", "pull"),)

    project: str = project_column(primary_key=True)
    number: int = Field(primary_key=True)
    pull: int | None
    retired: bool = Field(index=True)
    facts: dict[str, Any] = Field(sa_type=JSON)


class MergeRow(SQLModel, table=True):
    __tablename__ = "merges"

    project: str = project_column(primary_key=True)
    pull: int = Field(primary_key=True)
    facts: dict[str, Any] = Field(sa_type=JSON)


WITHOUT_A_PULL = select(LandingRow).filter_by(project=bindparam("project"), pull=None)
