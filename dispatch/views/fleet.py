"""The fleet, its Machines and its Projects, as people see them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

from dispatch.landing.landings import Landings
from dispatch.queue.model import Lane, Room, Slot
from dispatch.queue.plan import paced_excess, paced_projects
from dispatch.runs.live import LiveRuns
from dispatch.scheduler.mode import FleetState, Mode, fleet_state
from dispatch.scheduler.room import Rooms, fleet_is_selectable
from dispatch.scheduler.spend import Spend
from dispatch.scheduler.waiting import WaitingWork
from dispatch.settings import DEFAULT_FLOCK, Settings
from dispatch.views.problems import FleetProblems
from dispatch.views.runs import RunView, run_view
from dispatch.views.visibility import EVERYTHING, Visibility
from frontier.clock import Clock
from frontier.rules.issue_status import Why
from frontier.service import Frontier

__all__ = ["FleetState", "FleetViews", "MachineView", "ProjectView", "Status"]

UNTOLD = "the fleet has a problem that may hold work; the operator can see it"


@dataclass(frozen=True, slots=True)
class MachineView:
    name: str
    connected: bool
    running: int
    """Runs in every kind of slot, so it can exceed `max_agents`."""
    in_reserve: int
    """The Turns among them that use the Interactive Reserve."""
    max_agents: int
    job_slots: int
    burst: int
    now: list[str]
    """The tasks that were started past its limits."""
    tags: list[str]
    flocks: list[str]
    note: str


@dataclass(frozen=True, slots=True)
class ProjectView:
    name: str
    url: str
    priority: int
    active: bool
    pacing: int | None
    landing: str
    running: int
    pulls: list[int]
    """Its Outstanding Pull Requests."""
    paced: bool
    must_land: int
    """How many of its pull requests and live Runs must land before Pacing lets another Issue start."""
    unadopted: int
    spent_today_usd: float
    state: str
    """`watching`, `paced`, `inactive`, or the code of what holds it."""
    note: str
    merging_stopped: list[str]
    """Why, for each branch that one of Hostler's merges has turned red. Runs go on meanwhile."""


@dataclass(frozen=True, slots=True)
class Status:
    state: FleetState
    auto_dispatch: bool
    suspended: bool
    manual_pass: bool
    queued: int
    unadopted: int
    """Issues whose old labels wait for `hostler project adopt`."""
    spent_today_usd: float
    daily_budget_usd: float
    running: list[RunView]
    machines: list[MachineView]
    projects: list[ProjectView]
    paced: dict[str, list[int]]
    parked: dict[str, str]
    """Credentials that cannot serve, with the reason."""
    problems: list[str]
    """What holds the whole fleet, or is wrong with its set-up."""


class FleetViews:
    def __init__(
        self,
        frontier: Frontier,
        settings: Callable[[], Settings],
        clock: Clock,
        mode: Mode,
        rooms: Rooms,
        waiting: WaitingWork,
        runs: LiveRuns,
        landings: Landings,
        spend: Spend,
        problems: FleetProblems,
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._clock = clock
        self._mode = mode
        self._rooms = rooms
        self._waiting = waiting
        self._runs = runs
        self._landings = landings
        self._spend = spend
        self._problems = problems

    def room(self) -> Room:
        """For a caller that asks several views at once, since each would gather it again."""
        return self._rooms.now()

    def status(self, visibility: Visibility = EVERYTHING, room: Room | None = None) -> Status:
        mode, queue, room, now = self._mode, self._waiting.queue, room or self.room(), self._clock.now()
        paced, problems = paced_projects(queue, room, now), self._problems.find(room)
        runs = [live.run for live in self._runs.live.values()]
        projects = self._projects(room, paced, visibility)
        whole = visibility.whole
        return Status(
            state=fleet_state(
                auto=mode.auto,
                suspended=mode.suspended,
                runs=len(runs),
                fleet_runs=sum(run.lane == Lane.FLEET for run in runs),
                only_paced=bool(paced) and not fleet_is_selectable(queue, room, now),
            ),
            auto_dispatch=mode.auto,
            suspended=mode.suspended,
            manual_pass=mode.manual_pass,
            queued=len(queue) if whole else sum(visibility.sees(entry.project) for entry in queue),
            unadopted=sum(project.unadopted for project in projects),
            spent_today_usd=self._spend.today() if whole else sum(each.spent_today_usd for each in projects),
            daily_budget_usd=self._settings().daily_budget_usd,
            running=[run_view(run) for run in runs if visibility.sees(run.project)],
            machines=_machines(room, visibility),
            projects=projects,
            paced={project: list(pulls) for project, pulls in paced.items() if visibility.sees(project)},
            parked={
                name: visibility.text(each.parked) for name, each in room.credentials.items() if each.parked
            },
            problems=problems if whole else [UNTOLD] * bool(problems),
        )

    def switched_off(self) -> Why | None:
        """Suspend, or Auto-dispatch being off."""
        return self._mode.fleet_hold()

    def has_listed_projects(self) -> bool:
        """Whether GitHub has said yet where the App is installed."""
        return self._frontier.discovered

    def machines(self) -> list[MachineView]:
        return _machines(self._rooms.now(), EVERYTHING)

    def projects(self) -> list[ProjectView]:
        room = self._rooms.now()
        return self._projects(room, paced_projects(self._waiting.queue, room, self._clock.now()), EVERYTHING)

    def _projects(self, room: Room, paced: Collection[str], visibility: Visibility) -> list[ProjectView]:
        running = Counter(live.project for live in room.live)
        stops = self._landings.merging_stopped()
        views = []
        for name in visibility.among(room.projects):
            project, settings = self._frontier.projects()[name], self._settings().project(name)
            own = room.projects[name]
            why = own.hold or own.fleet_hold
            plain_state = "inactive" if not own.active else "paced" if name in paced else "watching"
            views.append(
                ProjectView(
                    name=name,
                    url=project.url,
                    priority=settings.priority,
                    active=settings.active,
                    pacing=settings.pacing,
                    landing=settings.landing,
                    running=running[name],
                    pulls=sorted(filter(None, own.outstanding.values())),
                    paced=name in paced,
                    must_land=paced_excess(room, name) if name in paced else 0,
                    unadopted=project.unadopted,
                    spent_today_usd=self._spend.today(name),
                    state=why.code if why else plain_state,
                    note=visibility.text(why),
                    merging_stopped=[
                        stop.text for stop in stops.get(name, ()) if settings.landing == "merge"
                    ],
                )
            )
        return sorted(views, key=lambda view: (view.priority, view.name))


def _machines(room: Room, visibility: Visibility) -> list[MachineView]:
    sandboxed = any(project.sandboxed for project in room.projects.values())
    views = []
    for name, machine in room.machines.items():
        live = [each for each in room.live if each.machine == name]
        why = machine.hold or (machine.sandbox_hold if sandboxed else None)
        flocks = [flock for flock, numbers in room.flocks.items() if name in numbers]
        views.append(
            MachineView(
                name=name,
                connected=machine.connected,
                running=len(live),
                in_reserve=sum(each.slot is Slot.RESERVE for each in live),
                max_agents=machine.max_agents,
                job_slots=machine.job_slots,
                burst=machine.burst,
                now=[
                    each.key if visibility.sees(each.project) else "an Issue of another Project"
                    for each in live
                    if each.slot is Slot.NOW
                ],
                tags=sorted(machine.tags),
                flocks=flocks if DEFAULT_FLOCK in room.flocks else [DEFAULT_FLOCK, *flocks],
                note=": ".join(
                    filter(None, ["" if machine.connected else "not connected", visibility.text(why)])
                ),
            )
        )
    return views
