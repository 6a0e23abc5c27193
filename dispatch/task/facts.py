"""What the transition may know besides the Task and the event."""

from dataclasses import dataclass
from typing import NamedTuple

from dispatch.settings import ProjectSettings
from dispatch.task.model import Halt
from frontier.rules.issue_status import Approval, IssueStatus, Why
from frontier.rules.refs import Ref


class LandingWork(NamedTuple):
    """What has become of the last work that the Task handed to its Landing."""

    saved: str
    """The Run's own commit."""
    head: str
    """The commit that stands for it, which GitHub may have signed or Hostler moved."""
    fork: str | None
    pushed: bool


class LandingFacts(NamedTuple):
    pull: int | None
    head: str | None
    merged: bool
    why: Why | None
    owes_a_fix: bool
    plan_branch: str = ""
    """Set when it was merged into its plan's branch, and not into the base."""
    fixable: bool = False
    """It is blocked with its pull request open, so `/fix` would take it up again."""
    fails_review: bool = False
    """The `reviewer` was asked, and did not approve."""
    review_again: bool = False
    """The `reviewer` did not approve, and a person has asked for the repair that is due."""
    work: LandingWork | None = None
    requests: tuple[str, ...] = ()
    """The texts of the `/fix` commands that no repair has taken yet."""


@dataclass(frozen=True, slots=True)
class TaskFacts:
    ref: Ref
    now: float
    settings: ProjectSettings
    ready_label: str
    watched: bool
    """Whether the Issue's Project is still watched."""
    issue: IssueStatus | None
    landing: LandingFacts | None
    halt: Halt | None
    """Why its live Run has been told to stop, if it has."""
    spent_usd: float

    def unpushed(self, head: str | None) -> str | None:
        """The commit, unless its work is on the pull request."""
        if not (self.landing and self.landing.pull):
            return head
        work = self.landing.work
        pushed = (work.saved, work.head) if work and work.pushed else ()
        return None if head in (self.landing.head, *pushed) else head

    @property
    def issue_is_open(self) -> bool:
        return self.issue is not None and self.issue.open

    @property
    def approval(self) -> Approval | None:
        return self.issue.approval if self.issue else None
