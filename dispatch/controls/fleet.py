"""The controls of the whole fleet, and of Projects."""

from collections.abc import Mapping

from dispatch.controls.base import Answer, IssueLookup, asking_github
from dispatch.landing.judge.words import joined, quoted
from dispatch.landing.landings import Landings
from dispatch.live_settings import LiveSettings
from dispatch.refusal import Refusal
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.live import LiveRuns
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.room import Rooms
from dispatch.signals import PassTrigger
from dispatch.task.events import ProjectReleased
from dispatch.task.model import Halt
from dispatch.task.service import TaskService
from dispatch.views.names import listed, offering, project_named
from frontier.background import Background
from frontier.github.errors import NotFound
from frontier.service import Frontier
from frontier.wording import counted


class FleetControls:
    def __init__(
        self,
        lookup: IssueLookup,
        tasks: TaskService,
        runs: LiveRuns,
        checkouts: Checkouts,
        mode: Mode,
        backoffs: Backoffs,
        rooms: Rooms,
        landings: Landings,
        frontier: Frontier,
        settings: LiveSettings,
        background: Background,
        trigger: PassTrigger,
    ) -> None:
        self._lookup = lookup
        self._tasks = tasks
        self._runs = runs
        self._checkouts = checkouts
        self._mode = mode
        self._backoffs = backoffs
        self._rooms = rooms
        self._landings = landings
        self._frontier = frontier
        self._settings = settings
        self._background = background
        self._trigger = trigger

    async def scan(self) -> Answer:
        """A manual pass, or with Auto-dispatch on, Scan now."""
        mode = self._mode
        if mode.suspended:
            raise Refusal("suspended", "the fleet is suspended; resume it first")
        mode.manual_pass = not mode.auto
        mode.scans += 1
        self._backoffs.lift()
        self._background.spawn(self._scan(), "scan")
        self._trigger.now()
        return Answer(
            "scanning now" if mode.auto else "a manual pass has begun; it ends when nothing is selectable"
        )

    async def suspend(self) -> Answer:
        self._mode.suspend(True)
        return Answer("the fleet is suspended; Runs in flight will finish")

    async def resume(self) -> Answer:
        self._mode.suspend(False)
        return Answer(f"the fleet is resumed{'' if self._mode.auto else ', but Auto-dispatch is off'}")

    async def auto(self, on: bool) -> Answer:
        self._edit({("fleet", "auto_dispatch"): on})
        self._mode.manual_pass = False
        still = ", but the fleet is suspended" if on and self._mode.suspended else ""
        return Answer(f"Auto-dispatch is {'on' if on else 'off'}{still}")

    async def set_project(self, project: str, keys: Mapping[str, object]) -> Answer:
        name = self._lookup.project(project).name
        if renamed := self._settings.outdated_names().get(name):
            advice = "give its table in the config the new name first"
            raise Refusal("bad_request", f"the settings under {name} are those of {renamed}; {advice}")
        if not keys:
            raise Refusal(
                "nothing_to_set", "give a priority, a Pacing limit, or whether the Project is active"
            )
        self._edit({("projects", name, key): value for key, value in keys.items()})
        return Answer(f"{name}: {', '.join(f'{key} = {str(value).lower()}' for key, value in keys.items())}")

    async def adopt(self, typed: str) -> Answer:
        installed = self._frontier.installed()
        project = typed.strip().lower() if "/" in typed else project_named(typed, installed)
        with asking_github(project):
            try:
                count = await self._frontier.adopt(project)
            except NotFound:
                valid = f"valid: {listed(sorted(installed))}"
                raise offering("unknown_project", f"the App is not installed on {project}", valid) from None
        return Answer(f"{project}: adopted {counted(count, 'Issue')}")

    async def resume_project(self, project: str) -> Answer:
        """Lift the stop that follows a merge which turned a branch red."""
        name = self._lookup.project(project).name
        if branches := self._landings.resume_merging(name):
            return Answer(f"{name}: Hostler merges into {joined(map(quoted, branches))} again")
        return Answer(f"{name}: merging was not stopped")

    async def release(self, project: str) -> Answer:
        """Stop watching. Unpushed work goes to rescue refs first, while the Project can still be reached."""
        name = self._lookup.project(project).name
        self._rooms.leaving.add(name)
        try:
            lives = [live for live in self._runs.live.values() if live.run.project == name]
            for live in lives:
                self._runs.halt(live, Halt.SHUTDOWN)
            for live in lives:
                await live.ended()
            for ref in [ref for ref in self._tasks.open if ref.project == name]:
                self._tasks.send(ref, ProjectReleased())
            await self._checkouts.tidy(name)
            with asking_github(name):
                await self._frontier.release(name)
        finally:
            self._rooms.leaving.discard(name)
        return Answer(f"{name} is no longer watched; `hostler project adopt {name}` watches it again")

    async def _scan(self) -> None:
        try:
            await self._frontier.sweep()
        finally:
            self._mode.scans -= 1
            self._trigger.now()

    def _edit(self, changes: Mapping[tuple[str, ...], object]) -> None:
        self._settings.config.edit(changes)
        self._settings.reload()
