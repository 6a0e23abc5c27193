"""Landings, and the merges whose checks are still watched."""

from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import JSON, Index
from sqlmodel import Field, SQLModel

from dispatch.landing.model import Landing, Merge
from dispatch.store.database import Database
from frontier.rules.refs import Ref

LANDING = TypeAdapter(Landing)
MERGE = TypeAdapter(Merge)


class LandingRow(SQLModel, table=True):
    __tablename__ = "landings"
    __table_args__ = (Index("landings_by_pull", "project", "pull"),)

    project: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    pull: int | None
    merged_at: float | None = Field(index=True)
    retired: bool = Field(index=True)
    facts: dict[str, Any] = Field(sa_type=JSON)

    def landing(self) -> Landing:
        return LANDING.validate_python(self.facts | {"ref": (self.project, self.number)})


class MergeRow(SQLModel, table=True):
    __tablename__ = "merges"

    project: str = Field(primary_key=True)
    pull: int = Field(primary_key=True)
    facts: dict[str, Any] = Field(sa_type=JSON)


class LandingStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, landing: Landing) -> None:
        project, number = landing.ref
        facts = LANDING.dump_python(landing, mode="json", exclude={"ref"})
        self._db.save(
            LandingRow(
                project=project,
                number=number,
                pull=landing.pull,
                merged_at=landing.merged_at,
                retired=landing.retired,
                facts=facts,
            )
        )

    def of_issue(self, ref: Ref) -> Landing | None:
        row = self._db.first(LandingRow, project=ref.project, number=ref.number)
        return row.landing() if row else None

    def of_pull(self, pull: Ref) -> Landing | None:
        row = self._db.first(LandingRow, project=pull.project, pull=pull.number)
        return row.landing() if row else None

    def unretired(self) -> list[Landing]:
        return [row.landing() for row in self._db.find(LandingRow, retired=False)]

    def save_merge(self, merge: Merge) -> None:
        facts = MERGE.dump_python(merge, mode="json", exclude={"pull"})
        self._db.save(MergeRow(project=merge.pull.project, pull=merge.pull.number, facts=facts))

    def drop_merge(self, merge: Merge) -> None:
        self._db.delete(MergeRow, project=merge.pull.project, pull=merge.pull.number)

    def merges(self, **equal: object) -> list[Merge]:
        """Oldest first."""
        rows = self._db.find(MergeRow, **equal)
        merges = (MERGE.validate_python(row.facts | {"pull": (row.project, row.pull)}) for row in rows)
        return sorted(merges, key=lambda merge: merge.at)
