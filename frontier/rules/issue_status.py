"""IssueStatus: an Issue's approval, state and level, and the typed reason why it waits."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.rules.why import EndedBy, Private, Why
from frontier.wording import first_few

__all__ = ["TOGETHER", "Approval", "EndedBy", "IssueStatus", "Private", "State", "Together", "Why", "naming"]

MOST_NAMED = 5
TOGETHER = "together"
"""The code of the hold on a plan that lands together."""


class State(StrEnum):
    """The state labels, by their keys in `[labels]`."""

    READY = "ready"
    BLOCKED = "blocked"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    NEEDS_INFO = "needs_info"
    READY_FOR_HUMAN = "ready_for_human"


def naming(
    code: str,
    words: str,
    refs: Collection[Ref],
    project: str,
    ended_by: EndedBy = EndedBy.HOSTLER,
    most: int = MOST_NAMED,
) -> Why:
    """A reason that lists Issues in place of `{}`. Those outside `project` are named only in private.

    `{which}` stands for one Issue after a noun, as in "its blocker {which} was deleted".
    """
    names = first_few(sorted(refs), most)
    full = words.format(names, which=names)
    if not (others := {ref.project for ref in refs} - {project}):
        return Why(code, full, ended_by)
    own = sorted(ref for ref in refs if ref.project == project)
    hidden = "an Issue of another Project" if len(refs) - len(own) == 1 else "Issues of other Projects"
    some = f"{first_few(own, most)} and {hidden}" if own else hidden
    public = words.format(some, which="in another Project")
    return Why(code, public, ended_by, Private(full, tuple(sorted(others))))


@dataclass(frozen=True, slots=True)
class Approval:
    by: str
    """The approver's login; empty when it came from a token or a job."""
    at: float


class Together(NamedTuple):
    """A plan that lands together, and its branch."""

    plan: Ref
    branch: str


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
    children: tuple[Ref, ...] = ()
    waits_for: tuple[Ref, ...] = ()
    """Its open blockers and open children."""
    together: Together | None = None
    """The plan whose branch its work goes into. For such a plan, the plan itself."""
    left: tuple[Ref, ...] = ()
    """For a plan that lands together: the children that its pull request still waits for."""
    not_planned: bool = False
    """It was closed as not planned."""

    @property
    def lands_together(self) -> bool:
        """Whether it is the plan that owns the branch."""
        return self.together is not None and self.together.plan == self.ref

    @property
    def plan_unknown(self) -> bool:
        """Whether a plan above it is still to be read, so that `together` may be wrong."""
        return self.held is not None and self.held.code == "reading"

    @property
    def joins(self) -> Together | None:
        """The plan that it lands with, unless it is that plan."""
        return None if self.lands_together else self.together

    @property
    def work_held(self) -> Why | None:
        """`held`, except that being a plan does not hold the plan's own pull request."""
        return None if self.lands_together and self.held and self.held.code == TOGETHER else self.held
