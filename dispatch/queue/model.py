"""What `plan()` is given, and what it decides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from frontier.rules.issue_status import Why
from frontier.rules.levels import Level


class Lane(IntEnum):
    TARGETED = 0
    INTERACTIVE = 1
    FLEET = 2

    def __str__(self) -> str:
        return self.name.lower()


class Slot(StrEnum):
    GENERAL = "general"
    JOB = "job"
    BURST = "burst"
    RESERVE = "reserve"
    NOW = "now"


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    """`acme/app#12`, or a Turn's name."""
    project: str
    lane: Lane
    source: str
    """What FROM shows."""
    since: float
    """When it began to wait: what it ages by, and its order outside the fleet lane."""
    credential: str
    created: float = 0
    """When its Issue was opened, or the plan that it lands together with."""
    number: int = 0
    chain: int = 0
    """How many other children of that plan must run after it, one after another."""
    level: Level | None = None
    """Its own."""
    floor: Level | None = None
    """The level of an Issue that waits for it, which it is never below."""
    place: str | None = None
    """Where it was moved or preempted to. Written by `queue.moves`, and stored as it is."""
    job: bool = False
    continuing: bool = False
    """Stranded, or a repair."""
    next: bool = False
    paced: bool = True
    """False for repairs, resumes, Turns and Start anyway."""
    plan: str | None = None
    """The key of the plan that it lands together with. Pacing counts the plan in its place."""
    flock: str = "default"
    machine: str | None = None
    """Its pin."""
    thread_machine: str | None = None
    """The Machine that has its Thread, which it prefers."""
    pinned_by_preemption: bool = False
    """Preempted: it runs only on `thread_machine`."""
    tags: frozenset[str] = frozenset()
    preempt: bool = False
    now: bool = False
    veto: Why | None = None
    not_before: float = 0
    """The end of a retry delay."""

    @property
    def pin(self) -> str | None:
        """The only Machine that it may use, if there is one."""
        return self.thread_machine if self.pinned_by_preemption and self.thread_machine else self.machine


@dataclass(frozen=True, slots=True)
class ProjectPolicy:
    priority: int = 100
    level: Level = Level.NORMAL
    age_after: float = 1800
    """Infinite for "never"."""
    age_limit: Level = Level.NORMAL


@dataclass(frozen=True, slots=True)
class Policy:
    """The settings that the order depends on. When they change, the entries affected are put again."""

    default: ProjectPolicy = ProjectPolicy()
    projects: Mapping[str, ProjectPolicy] = field(default_factory=dict)
    flock_levels: Mapping[str, Level] = field(default_factory=dict)
    flock_age_after: Mapping[str, float] = field(default_factory=dict)
    machine_levels: Mapping[str, Level] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class OccupiedSlot:
    """A Run or a Turn in flight."""

    key: str
    project: str
    machine: str
    flock: str
    lane: Lane
    level: Level
    slot: Slot
    credential: str
    started: float
    resumable: bool


@dataclass(frozen=True, slots=True)
class MachineRoom:
    max_agents: int
    job_slots: int = 0
    burst: int = 0
    tags: frozenset[str] = frozenset()
    connected: bool = True
    credentials: frozenset[str] | None = None
    """Those whose keys it has; None for all."""
    hold: Why | None = None
    sandbox_hold: Why | None = None
    """Holds only the Projects that want a sandbox."""


class ProjectRoom(NamedTuple):
    """Made for each Project at each pass, and a tuple is quicker to make than a frozen dataclass."""

    active: bool = True
    pacing: int | None = 3
    outstanding: Mapping[str, int | None] = {}
    """By Issue, its Outstanding Pull Request; None while that is being opened. An Issue counts once."""
    plan_of: Mapping[str, str] = {}
    """For each claimed child of a plan that lands together, that plan. Pacing holds none of its children."""
    sandboxed: bool = True
    hold: Why | None = None
    fleet_hold: Why | None = None
    """Holds its fleet lane only."""


@dataclass(frozen=True, slots=True)
class CredentialRoom:
    fallback: str | None = None
    parked: Why | None = None
    probing: bool = False
    """Parked, but one Run at a time may try it."""


@dataclass(frozen=True, slots=True)
class Room:
    machines: Mapping[str, MachineRoom]
    credentials: Mapping[str, CredentialRoom]
    projects: Mapping[str, ProjectRoom] = field(default_factory=dict)
    flocks: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    """`default`, unless named here, is every Machine with no number."""
    live: Sequence[OccupiedSlot] = ()
    reserve: int = 0
    hold: Why | None = None
    """Holds every entry: the daily budget, a server that is stopping."""
    fleet_hold: Why | None = None
    """Holds the fleet lane: Suspend, or Auto-dispatch off."""


class Start(NamedTuple):
    entry: Entry
    level: Level
    """After ageing."""
    machine: str
    slot: Slot
    credential: str


class Preempt(NamedTuple):
    start: Start
    victim: OccupiedSlot


class Wait(NamedTuple):
    entry: Entry
    level: Level
    why: Why
