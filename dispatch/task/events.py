"""Everything that can happen to a Task. `transition.RULES` says what each does in each phase."""

from collections.abc import Mapping
from dataclasses import dataclass

from dispatch.runner.spec import Outcome
from dispatch.task.model import Halt, Task, Thread
from frontier.rules.issue_status import Approval, Why
from frontier.rules.levels import Level


@dataclass(frozen=True)
class TaskEvent:
    pass


# From controls.


@dataclass(frozen=True)
class Placement:
    """Where and how urgently a person wants a Task to run."""

    level: Level | None = None
    flock: str | None = None
    machine: str | None = None
    tags: tuple[str, ...] = ()
    anyway: bool = False
    preempt: bool = False
    now: bool = False


@dataclass(frozen=True)
class Dispatched(TaskEvent):
    by: str
    placement: Placement
    source: str
    job: str | None = None


@dataclass(frozen=True)
class Paused(TaskEvent):
    by: str


@dataclass(frozen=True)
class Resumed(TaskEvent):
    by: str


@dataclass(frozen=True)
class Aborted(TaskEvent):
    by: str


@dataclass(frozen=True)
class Retried(TaskEvent):
    """Sent before the new approval, or the Issue could start in another lane and on the wrong Machine."""


@dataclass(frozen=True)
class FixAsked(TaskEvent):
    """Takes up a blocked Landing again. A Landing whose checks have turned green sends it too."""


@dataclass(frozen=True)
class Prioritised(TaskEvent):
    level: Level
    preempt: bool


@dataclass(frozen=True)
class Repositioned(TaskEvent):
    place: str | None
    level: Level | None = None
    """Set where the new place needs another level."""


@dataclass(frozen=True)
class Reverted(TaskEvent):
    """A control failed half way, and what it did is taken back."""

    before: Task | None
    was_approved: bool
    why: Why


@dataclass(frozen=True)
class ProjectReleased(TaskEvent):
    pass


# From GitHub.


@dataclass(frozen=True)
class Approved(TaskEvent):
    approval: Approval


@dataclass(frozen=True)
class Withdrawn(TaskEvent):
    """The Issue was closed, lost its approval, or is gone."""

    why: Why


@dataclass(frozen=True)
class LevelLabelled(TaskEvent):
    pass


@dataclass(frozen=True)
class Answered(TaskEvent):
    """A person wrote something that the agent has not heard. Its next Run is given that."""

    by: str


@dataclass(frozen=True)
class Addressed(TaskEvent):
    """The same, while the agent is at work."""

    key: str


@dataclass(frozen=True)
class HeardAssumed(TaskEvent):
    """What a Task with no exact record is taken to have heard: a revision for each text's key."""

    revisions: Mapping[str, str]


@dataclass(frozen=True)
class PlanFinished(TaskEvent):
    """The Issue is a plan whose children are all done."""


@dataclass(frozen=True)
class ClosedOrReopened(TaskEvent):
    """That may have happened to the Issue of a Task that has stopped."""


@dataclass(frozen=True)
class StatusChanged(TaskEvent):
    """Something that the status comment shows has changed, such as a veto or the Landing's wait."""


# From Runs.


@dataclass(frozen=True)
class Claimed(TaskEvent):
    since: float
    workspace: str
    branch: str
    target: str
    base: str
    thread: Thread


@dataclass(frozen=True)
class ThreadStarted(TaskEvent):
    thread: str


@dataclass(frozen=True)
class MessagesHeard(TaskEvent):
    ids: tuple[str, ...]


@dataclass(frozen=True)
class RunEnded(TaskEvent):
    outcome: Outcome
    halt: Halt | None = None
    message: str = ""
    """What came with the halt."""
    excused: bool = False
    """Other Issues fail in the same way, so this failure costs no attempt."""


@dataclass(frozen=True)
class Refunded(TaskEvent):
    """The circuit breaker gives an attempt back."""


@dataclass(frozen=True)
class SettingsChanged(TaskEvent):
    keys: frozenset[str]
    """Those of its Project that have another value."""


@dataclass(frozen=True)
class Charged(TaskEvent):
    """The ledger holds spending that the Task does not know of yet."""


# From Landings.


@dataclass(frozen=True)
class InReview(TaskEvent):
    """The work is on an open pull request."""


@dataclass(frozen=True)
class RepairNeeded(TaskEvent):
    text: str
    merge: tuple[str, ...]
    rewritten: bool = False
    """A person rewrote the branch, so the old checkout would bring back commits that they dropped."""


@dataclass(frozen=True)
class RepairDropped(TaskEvent):
    """The checks turned green while their repair waited for its first Run."""


@dataclass(frozen=True)
class PullMerged(TaskEvent):
    pass


@dataclass(frozen=True)
class LandingBlocked(TaskEvent):
    why: Why


# From plans that land together.


@dataclass(frozen=True)
class PlanOpened(TaskEvent):
    """The plan's branch has work on it, so the plan needs its own pull request."""

    branch: str
    target: str


@dataclass(frozen=True)
class PlanRefused(TaskEvent):
    """The repository's rules do not let the plan land together."""

    why: Why


@dataclass(frozen=True)
class PlanRestarted(TaskEvent):
    """The plan goes on from a new branch. Sent to the plan, and to each child that was in the old one."""

    why: Why


@dataclass(frozen=True)
class PlanMerged(TaskEvent):
    """Sent to each child whose work the plan's pull request has brought to the base."""

    pull: int


# From recovery.


@dataclass(frozen=True)
class Recovered(TaskEvent):
    """Replaces the Task with what a lost or restored store should have held."""

    task: Task | None
    show: bool = False
    """Whether GitHub shows something else, and must be told."""
