"""What the Frontier has concluded about an Issue."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from frontier.rules.levels import Level
from frontier.rules.refs import Ref


class State(StrEnum):
    """The state labels, by their keys in `[labels]`."""

    READY = "ready"
    BLOCKED = "blocked"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    NEEDS_INFO = "needs_info"
    READY_FOR_HUMAN = "ready_for_human"


class Why(NamedTuple):
    """A reason to wait or to stop: a stable code, and a line for people that holds no title."""

    code: str
    text: str


@dataclass(frozen=True, slots=True)
class Approval:
    by: str
    """The approver's login; empty when it came from a token or a job."""
    at: float


@dataclass(frozen=True, slots=True)
class IssueStatus:
    ref: Ref
    title: str
    url: str
    created: float
    open: bool
    approval: Approval | None
    state: State | None
    """The state label that it has, or is about to be given."""
    held: Why | None
    """Why it is off the Frontier: unapproved, blocked, a plan, unreadable. None is positive proof."""
    veto: Why | None
    """`agent-hold` (own or inherited), another assignee, or someone else's pull request."""
    on_hold: bool
    ready_since: float
    """When it last reached the Frontier."""
    next: bool
    """Has `priority-next`, from a person or from an urgent dependent."""
    level: Level | None
    """From its own labels."""
    inherited_level: Level | None
    """The highest raised level among the Issues that wait for it."""
    blockers: tuple[Ref, ...]
    """All of them, closed ones too."""
    parent: Ref | None
