"""Gathers the fleet as it stands into the Room that `plan()` takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from dispatch.plans.service import Plans
from dispatch.queue.model import (
    CredentialRoom,
    Lane,
    MachineRoom,
    OccupiedSlot,
    Preempt,
    ProjectRoom,
    Room,
    Start,
)
from dispatch.queue.order import Queue
from dispatch.queue.plan import plan
from dispatch.runner.machine import Machine
from dispatch.runs.live import LiveRuns
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.credentials import Credentials
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.spend import Spend
from dispatch.settings import MachineSettings, Settings
from frontier.reports import Project
from frontier.rules.issue_status import Why
from frontier.service import Frontier

STOPPING = Why("stopping", "Hostler is stopping")
ENDLESS = 10**9


def starts(queue: Queue, room: Room, now: float) -> Iterator[tuple[Start, OccupiedSlot | None]]:
    """What a pass starts, each with the Run that it preempts."""
    for decision in plan(queue, room, now, explain=False):
        if isinstance(decision, Preempt):
            yield decision.start, decision.victim
        elif isinstance(decision, Start):
            yield decision, None


def fleet_is_selectable(queue: Queue, room: Room, now: float) -> bool:
    """Whether some fleet entry lacks nothing but a slot."""
    roomy = replace(
        room,
        machines={name: replace(machine, max_agents=ENDLESS) for name, machine in room.machines.items()},
        flocks={
            name: {machine: number and ENDLESS for machine, number in numbers.items()}
            for name, numbers in room.flocks.items()
        },
    )
    return any(start.entry.lane is Lane.FLEET for start, _ in starts(queue, roomy, now))


class Rooms:
    def __init__(
        self,
        settings: Callable[[], Settings],
        frontier: Frontier,
        machines: Mapping[str, Machine],
        mode: Mode,
        runs: LiveRuns,
        plans: Plans,
        credentials: Credentials,
        backoffs: Backoffs,
        spend: Spend,
    ) -> None:
        self._settings = settings
        self._frontier = frontier
        self._machines = machines
        self._mode = mode
        self._runs = runs
        self._plans = plans
        self._credentials = credentials
        self._backoffs = backoffs
        self._spend = spend
        self.slow: Counter[str] = Counter()
        """By Project, pre-selection checks that are overdue."""
        self.leaving: set[str] = set()

    def now(self) -> Room:
        settings, holds = self._settings(), self._backoffs.holds()
        credentials = self._credentials.rooms()
        for name, credential in credentials.items():
            if why := holds.get(Scope("credential", name)):
                credentials[name] = CredentialRoom(credential.fallback, why)
        return Room(
            machines={name: self._machine(name, each, holds) for name, each in settings.machines.items()},
            credentials=credentials,
            projects={name: self._project(each, holds) for name, each in self._frontier.projects().items()},
            flocks={name: flock.machines for name, flock in settings.flocks.items() if flock.machines},
            live=self._runs.in_slots(),
            reserve=settings.fleet.interactive_reserve,
            hold=STOPPING if self._mode.stopping else self._spend.hold(None),
            fleet_hold=self._mode.fleet_hold() or holds.get(Scope("fleet")),
        )

    def _machine(self, name: str, settings: MachineSettings, holds: dict[Scope, Why]) -> MachineRoom:
        room = MachineRoom(
            settings.max_agents, settings.job_slots, settings.burst, frozenset(settings.tags), False
        )
        machine = self._machines.get(name)
        if machine is None or not machine.connected:
            return replace(room, hold=machine.unavailable_reason(sandboxed=False) if machine else None)
        sandbox_hold = machine.unavailable_reason(sandboxed=True)  # it covers every other reason too
        hold = sandbox_hold and machine.unavailable_reason(sandboxed=False)
        return replace(
            room,
            connected=True,
            credentials=machine.credentials_present(self._settings().keys_named),
            hold=hold or holds.get(Scope("machine", name)),
            sandbox_hold=sandbox_hold,
        )

    def _project(self, project: Project, holds: dict[Scope, Why]) -> ProjectRoom:
        name = project.name
        settings, scope = self._settings().project(name), Scope("project", name)
        fleet_hold = holds.get(scope)
        backoff = fleet_hold and self._backoffs.current(scope)
        slow = Why("slow", f"GitHub is slow to answer for {name}") if self.slow[name] else None
        held = fleet_hold if backoff and backoff.every_lane else None
        leaving = Why("leaving", f"{name} is being released") if name in self.leaving else None
        return ProjectRoom(
            active=settings.active,
            pacing=settings.pacing,
            outstanding=self._plans.outstanding(name),
            plan_of=self._plans.plan_of(name),
            sandboxed=settings.sandbox != "none",
            hold=project.fault or leaving or slow or held or self._spend.hold(name),
            fleet_hold=fleet_hold,
        )
