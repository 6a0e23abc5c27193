"""What is kept of live sessions."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, String, select
from sqlmodel import Field, SQLModel, col

from dispatch.store.database import Database
from dispatch.store.projects import project_column


class Stage(StrEnum):
    IDLE = "idle"
    """It is the person's turn to speak."""
    WAITING = "waiting"
    REPLYING = "replying"
    CONFIRMING = "confirming"
    """Its draft is final, and is being made into Issues."""
    STOPPED = "stopped"
    """Making its Issues has failed in a way that needs a person."""
    CONFIRMED = "confirmed"


class Session(SQLModel, table=True):
    id: str = Field(primary_key=True)
    project: str = project_column()
    kind: str
    owner: str
    """The name of whoever began it."""
    title: str
    parent: int | None = None
    """The Issue that Ticketing splits."""
    subject: str = ""
    """That Issue's text."""
    stage: str = Field(default=Stage.IDLE, sa_type=String)
    updated: float = Field(default=0, index=True)
    since: float = 0
    """When its Turn began to wait."""
    error: str = ""
    base_branch: str = ""
    base: str = ""
    thread: str | None = None
    harness: str | None = None
    home: str | None = None
    spent_usd: float = 0
    messages: list[dict[str, str]] = Field(default_factory=list, sa_type=JSON)
    """Each has a `role`, `person`, `agent` or `note`, and a `text`. The agent is not shown notes."""
    draft: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)
    revision: int = 0
    """Counts the changes of the draft."""
    revised_by: str = ""
    """Who made the last one. Empty for the agent."""
    approver: str | None = None
    """Who asked for the new Issues to be approved: a login, or empty for a token."""
    together: bool = False
    """Whether its plans are approved to land together."""
    issues: list[int] = Field(default_factory=list, sa_type=JSON)
    """The numbers of the draft's Issues, as they are opened."""
    approved: int = 0
    """How many of those have been seen to."""

    @property
    def key(self) -> str:
        """Its Turn's name in the queue."""
        return f"turn {self.id}"


def latest_sessions(db: Database, projects: Collection[str] | None, limit: int) -> list[Session]:
    query = select(Session) if projects is None else select(Session).where(col(Session.project).in_(projects))
    return db.rows(Session, query.order_by(col(Session.updated).desc()).limit(limit))
