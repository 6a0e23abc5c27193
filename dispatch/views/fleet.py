"""The fleet, its Machines and its Projects, as people see them."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from dispatch.core import Core
from dispatch.parts import Parts
from dispatch.queue.model import Lane, Room, Slot
from dispatch.queue.plan import paced_projects
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.mode import FleetState, fleet_state
from dispatch.scheduler.room import fleet_is_selectable
from dispatch.settings import DEFAULT_FLOCK
from dispatch.views.tasks import RunView, TaskView, needing_a_person, run_view
from dispatch.wording import moment
from frontier.wording import first_few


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
    needs_a_person: list[TaskView]
    problems: list[str]
    """What holds the whole fleet, or is wrong with its set-up."""


def machine_views(parts: Parts, room: Room) -> list[MachineView]:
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
                now=[each.key for each in live if each.slot is Slot.NOW],
                tags=sorted(machine.tags),
                flocks=flocks if DEFAULT_FLOCK in room.flocks else [DEFAULT_FLOCK, *flocks],
                note=": ".join(
                    filter(None, ["" if machine.connected else "not connected", why and why.text])
                ),
            )
        )
    return views


def project_views(parts: Parts, room: Room, paced: Collection[str]) -> list[ProjectView]:
    running = Counter(live.project for live in room.live)
    stops = parts.landings.merging_stopped()
    views = []
    for name, project in parts.core.frontier.projects().items():
        settings, own = parts.core.settings.project(name), room.projects[name]
        why = own.hold or own.fleet_hold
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
                unadopted=project.unadopted,
                spent_today_usd=parts.spend.today(name),
                state=why.code
                if why
                else "inactive"
                if not own.active
                else "paced"
                if name in paced
                else "watching",
                note=why.text if why else "",
                merging_stopped=[stop.text for stop in stops.get(name, ()) if settings.landing == "merge"],
            )
        )
    return sorted(views, key=lambda view: (view.priority, view.name))


def status(parts: Parts) -> Status:
    parts.catch_up()
    core, mode, queue, room = parts.core, parts.mode, parts.tasks.queue, parts.rooms.now()
    paced = paced_projects(queue, room, core.now())
    runs = [live.run for live in parts.runs.live.values()]
    projects = project_views(parts, room, paced)
    return Status(
        state=fleet_state(
            auto=mode.auto,
            suspended=mode.suspended,
            runs=len(runs),
            fleet_runs=sum(run.lane == Lane.FLEET for run in runs),
            only_paced=bool(paced) and not fleet_is_selectable(queue, room, core.now()),
        ),
        auto_dispatch=mode.auto,
        suspended=mode.suspended,
        manual_pass=mode.manual_pass,
        queued=len(queue),
        unadopted=sum(project.unadopted for project in projects),
        spent_today_usd=parts.spend.today(),
        daily_budget_usd=core.settings.daily_budget_usd,
        running=[run_view(run) for run in runs],
        machines=machine_views(parts, room),
        projects=projects,
        paced={project: list(pulls) for project, pulls in paced.items()},
        parked={name: each.parked.text for name, each in room.credentials.items() if each.parked},
        needs_a_person=needing_a_person(parts),
        problems=list(_problems(parts, room)),
    )


def _problems(parts: Parts, room: Room) -> Iterator[str]:
    core = parts.core
    if core.config.error:
        yield f"the config is broken, so the last good one is in use: {core.config.error}"
    yield from (
        why.text
        for why in (core.frontier.fault, room.hold, parts.backoffs.holds().get(Scope("fleet")))
        if why
    )
    for old, new in core.renames.items():
        if old in core.config.settings.projects:
            yield f"{old} is now {new}, and keeps its settings; give its table in the config the new name"
    if strays := parts.checkouts.strays():
        yield (
            f"an earlier store left {first_few(strays, 5)} in the data folder's workspaces/, perhaps with "
            "unpushed work; copy out the files that you need, and delete what is left"
        )
    if parts.stall.stalled:
        yield "no pass has completed for a full tick; see the log"
    for name in sorted({core.settings.project(project).credential for project in room.projects}):
        if name not in room.credentials:
            yield f"there is no credential {name}; add [credentials.{name}] to the config"
        elif not any(each.connected and name in (each.credentials or ()) for each in room.machines.values()):
            key = core.settings.keys_named[name]
            yield f"no connected Machine has the key of credential {name}; put it in {key.file or key.env}"
    yield from _github_problems(core)


def _github_problems(core: Core) -> Iterator[str]:
    frontier = core.frontier
    for owner, client in frontier.github.clients.items():
        if (until := client.short_until()) > core.now():
            yield f"GitHub's rate limit for {owner} is running out, so some work waits until {moment(until)}"
    if not frontier.discovered:
        return
    if not frontier.projects():
        yield f"the App is installed on no repository of {', '.join(core.settings.github.owners)}"
    for name in sorted(core.settings.projects.keys() - core.renames.keys()):
        if name not in frontier.installed():
            yield f'[projects."{name}"] has no effect; check its spelling, and where the App is installed'
