"""What Dispatch keeps about Issues, Runs and checkouts."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Index, String, text
from sqlmodel import Field, SQLModel

from frontier.rules.refs import Ref


class Phase(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    PAUSED = "paused"
    LANDING = "landing"
    ASKING = "asking"
    CLOSING = "closing"
    """A job has reported, and its Issue is still to be closed."""
    STOPPED = "stopped"
    DONE = "done"


class Task(SQLModel, table=True):
    """The work on an Issue under one Approval. An Issue that merely waits on the Frontier has none."""

    project: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    title: str = ""
    phase: str = Field(default=Phase.WAITING, sa_type=String)
    approved_at: float | None = None
    """None before the Approval has been seen, and after it has ended."""
    approver: str = ""
    updated: float = Field(default=0, index=True)
    note_code: str = ""
    note: str = ""
    """Why it waits or has stopped."""

    targeted: bool = False
    source: str = "frontier"
    job: str | None = None
    since: float | None = None
    anyway: bool = False
    preempt: bool = False
    now: bool = False
    flock: str | None = None
    machine: str | None = None
    tags: list[str] = Field(default_factory=list, sa_type=JSON)
    normal: bool = False
    """Its level was set to `normal` by hand. The other levels are kept as labels."""
    place: str | None = None

    claimed: bool = False
    resuming: bool = False
    tied: bool = False
    delivered: bool = False
    """It has a pull request, so any further Run is a repair."""
    attempts: int = 0
    not_before: float = 0
    spent_usd: float = 0

    workspace: str | None = None
    base: str | None = None
    """The commit that its first Run started from."""
    head: str | None = None
    thread: str | None = None
    harness: str | None = None
    home: str | None = None
    """The Machine that has the checkout and the Thread."""
    briefed: str = ""
    """A digest of the text that the Thread was given."""
    last_comment: int = 0
    followup: str = ""
    """What the agent has yet to act on. Kept until a Run finishes, so an interruption cannot lose it."""
    merge: list[str] = Field(default_factory=list, sa_type=JSON)

    @property
    def ref(self) -> Ref:
        return Ref(self.project, self.number)

    @property
    def concluded(self) -> bool:
        return self.phase in (Phase.STOPPED, Phase.DONE)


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
    project: str
    project_id: int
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
    order: dict[str, Any] | None = Field(default=None, sa_type=JSON(none_as_null=True))
    """The snapshot that it started with, kept while it is live."""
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
    project: str
    project_id: int
    machines: list[str] = Field(default_factory=list, sa_type=JSON)
    unsaved: str | None = None
    """A commit that has yet to reach its rescue ref."""
    expires: float | None = None
    """When it may be deleted. None while it is in use, or holds the only copy of some work."""


class Fact(SQLModel, table=True):
    """A small piece of the fleet's state, such as Suspend or a parked Credential."""

    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    value: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    at: float
