"""The tables of Runs and checkouts."""

from typing import Any

from sqlalchemy import JSON, Index, text
from sqlmodel import Field, SQLModel

from dispatch.store.projects import project_column
from frontier.rules.refs import Ref


class Run(SQLModel, table=True):
    __table_args__ = (
        Index(
            "one_live_run",
            "project",
            "number",
            unique=True,
            sqlite_where=text("ended IS NULL AND number > 0"),
        ),
        Index("runs_of_issue", "project", "number", "started"),
    )

    id: str = Field(primary_key=True)
    project: str = project_column()
    number: int
    """Zero for a Turn."""
    turn: str | None = None
    """A Turn's key in the queue."""
    activity: str
    workspace: str
    lane: int
    level: int
    slot: str
    flock: str
    machine: str
    credential: str
    model: str | None = None
    effort: str | None = None
    waited: float = 0
    started: float = Field(index=True)
    spec: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """The RunSpec that it started with, kept while it is live."""
    halt: str | None = None
    """Why it was told to stop."""
    ended: float | None = Field(default=None, index=True)
    outcome: str | None = None
    code: str | None = None
    message: str = ""
    cost_usd: float = 0
    base_branch: str
    base: str
    head: str | None = None
    deleted: bool = False

    @property
    def ref(self) -> Ref:
        return Ref(self.project, self.number)

    @property
    def key(self) -> str:
        return self.turn or str(self.ref)


class Checkout(SQLModel, table=True):
    """A workspace that some Machine still has."""

    name: str = Field(primary_key=True)
    project: str = project_column()
    machines: list[str] = Field(default_factory=list, sa_type=JSON)
    unsaved: str | None = None
    """A commit that has yet to reach its rescue ref."""
    expires: float | None = None
    """When it may be deleted. None while it is in use, or holds the only copy of some work."""
