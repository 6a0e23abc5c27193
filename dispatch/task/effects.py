"""What the transition asks `TaskService` to do, in the transaction that stores the new Task."""

from dataclasses import dataclass
from typing import NamedTuple

from dispatch.runner.spec import Outcome
from dispatch.task.model import Halt, Task
from frontier.rules.issue_status import State
from frontier.rules.levels import Level


@dataclass(frozen=True)
class SetLabel:
    state: State | None


@dataclass(frozen=True)
class SetLevel:
    level: Level | None


@dataclass(frozen=True)
class ShowStatus:
    """Rewrite the status comment."""


@dataclass(frozen=True)
class PostComment:
    text: str


@dataclass(frozen=True)
class CallPerson:
    """Tell `notify_url` why the Task waits or has stopped."""


@dataclass(frozen=True)
class HaltRun:
    halt: Halt
    message: str


@dataclass(frozen=True)
class ReleaseCheckout:
    workspace: str
    unsaved: str | None
    """A commit that must reach a rescue ref first."""
    keep_for: float | None
    """None keeps the checkout until a person deletes it."""


@dataclass(frozen=True)
class Rescue:
    """Put a commit on the rescue ref of this name."""

    name: str
    commit: str


@dataclass(frozen=True)
class Deliver:
    outcome: Outcome


@dataclass(frozen=True)
class EndLanding:
    pass


@dataclass(frozen=True)
class SetMergedInto:
    """Tell the Frontier which plan's branch holds the work. Empty for none."""

    branch: str


Effect = (
    SetLabel
    | SetLevel
    | ShowStatus
    | PostComment
    | CallPerson
    | HaltRun
    | ReleaseCheckout
    | Rescue
    | Deliver
    | EndLanding
    | SetMergedInto
)


class Step(NamedTuple):
    """The result of an event: the new Task, or None if there is to be none, and its effects in order."""

    task: Task | None
    effects: tuple[Effect, ...] = ()

    def then(self, *effects: Effect) -> "Step":
        return Step(self.task, (*self.effects, *effects))
