"""The Task, as an immutable value. Only `transition` makes a new one, and only `TaskService` stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from dispatch.runner.spec import InspectionFinding
from dispatch.task.heard import Heard
from frontier.rules.issue_status import Approval, State, Why
from frontier.rules.refs import Ref

Role = Literal["author", "reviewer"]


class Phase(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    PAUSED = "paused"
    LANDING = "landing"
    ASKING = "asking"
    CLOSING = "closing"
    """A job has reported, and its Issue is still to be closed."""
    IN_PLAN = "in_plan"
    """Its work is on its plan's branch, and reaches the base with the plan's pull request."""
    STOPPED = "stopped"
    DONE = "done"


class Halt(StrEnum):
    """Why a Run is told to stop. A later one in this list replaces an earlier one."""

    BREAKER = "breaker"
    BUDGET = "budget"
    SHUTDOWN = "shutdown"
    PREEMPT = "preempt"
    PAUSE = "pause"
    ABORT = "abort"


@dataclass(frozen=True, slots=True)
class Request:
    """How the Task was asked for, which decides its place in the queue and where it may run."""

    targeted: bool = False
    source: str = "frontier"
    job: str | None = None
    since: float | None = None
    """When it began to wait for a slot or an answer. None stands for when its Issue became ready."""
    not_before: float = 0
    anyway: bool = False
    preempt: bool = False
    now: bool = False
    flock: str | None = None
    machine: str | None = None
    tags: tuple[str, ...] = ()
    level_override: bool = False
    """A person set its level to `normal`. The other levels are kept as labels."""
    place: str | None = None
    pinned_by_preemption: bool = False


@dataclass(frozen=True, slots=True)
class Thread:
    """An agent's conversation. Only the same Harness on the same Machine can continue it."""

    id: str | None
    """None until the agent program has named it."""
    harness: str
    machine: str


@dataclass(frozen=True, slots=True)
class Task:
    """The work on an Issue under one approval. An Issue that merely waits on the Frontier has none."""

    ref: Ref
    title: str = ""
    phase: Phase = Phase.WAITING
    why: Why | None = None
    """Why it waits or has stopped."""
    approval: Approval | None = None
    """None before the approval has been seen, and after it has ended."""
    approver: str = ""
    """Who is told of a question or a stop. It outlasts the approval."""
    updated: float = 0
    request: Request = Request()

    claimed: bool = False
    """Its Issue is off the Frontier, and stays off between Runs."""
    resuming: bool = False
    """It continues interrupted work, so Pacing does not hold it."""
    delivered: bool = False
    """It has a pull request, so any further Run is a repair."""
    attempts: int = 0
    spent_usd: float = 0
    """On the Issue, under this approval and earlier ones. A copy of the ledger's total."""

    branch: str | None = None
    target: str | None = None
    """The branch that its pull request goes into."""
    pull: int | None = None
    plan_pull: int | None = None
    """The pull request of its plan that brought its work to the base."""
    workspace: str | None = None
    base: str | None = None
    """The commit of its target that its work is built on."""
    head: str | None = None
    findings: tuple[InspectionFinding, ...] = ()
    """What the inspection left out of `head`."""

    threads: Mapping[Role, Thread] = field(default_factory=dict)
    heard: Heard = field(default_factory=Heard)
    followup: str = ""
    """What the agent has yet to act on. Kept until a Run finishes, so an interruption cannot lose it."""
    question: str = ""
    """The start of what the agent last asked."""
    merge: tuple[str, ...] = ()
    """Commits to merge in before the next Run."""

    @property
    def concluded(self) -> bool:
        return self.phase in (Phase.STOPPED, Phase.DONE)

    @property
    def open(self) -> bool:
        """Also true of a concluded Task whose approval stands, so that one approval cannot start twice."""
        return not self.concluded or self.approval is not None

    @property
    def thread(self) -> Thread | None:
        return self.threads.get("author")

    @property
    def thread_machine(self) -> str | None:
        """The Machine that has the checkout and the Thread."""
        return self.thread.machine if self.thread else None

    @property
    def label(self) -> State | None:
        """The state label of an unconcluded Task. None leaves the label to the Frontier."""
        if self.phase is Phase.ASKING:
            return State.NEEDS_INFO
        if self.delivered:
            return State.IN_REVIEW
        return State.IN_PROGRESS if self.claimed else None
