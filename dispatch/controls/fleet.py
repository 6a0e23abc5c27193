"""The controls of the whole fleet, and of Projects."""

from collections.abc import Mapping

from dispatch.controls.base import Answer, Control, asking_github
from dispatch.controls.names import listed, project_named
from dispatch.refusal import Refusal
from dispatch.runs.live import Halt
from frontier.github.errors import NotFound
from frontier.wording import counted


class FleetControls(Control):
    async def scan(self) -> Answer:
        """A manual pass, or with Auto-dispatch on, Scan now."""
        parts, mode = self._parts, self._parts.mode
        parts.catch_up()
        if mode.suspended:
            raise Refusal("suspended", "the fleet is suspended; resume it first")
        mode.manual_pass = not mode.auto
        mode.scans += 1
        parts.backoffs.lift()
        self._core.background.spawn(self._scan(), "scan")
        self._core.rearm()
        return Answer(
            "scanning now" if mode.auto else "a manual pass has begun; it ends when nothing is selectable"
        )

    async def suspend(self) -> Answer:
        self._parts.mode.suspend(True)
        return Answer("the fleet is suspended; Runs in flight will finish")

    async def resume(self) -> Answer:
        self._parts.catch_up()
        self._parts.mode.suspend(False)
        return Answer(f"the fleet is resumed{'' if self._parts.mode.auto else ', but Auto-dispatch is off'}")

    async def auto(self, on: bool) -> Answer:
        self._edit({("fleet", "auto_dispatch"): on})
        self._parts.mode.manual_pass = False
        still = ", but the fleet is suspended" if on and self._parts.mode.suspended else ""
        return Answer(f"Auto-dispatch is {'on' if on else 'off'}{still}")

    async def set_project(self, project: str, keys: Mapping[str, object]) -> Answer:
        name = self._project(project).name
        if not keys:
            raise Refusal(
                "nothing_to_set", "give a priority, a Pacing limit, or whether the Project is active"
            )
        self._edit({("projects", name, key): value for key, value in keys.items()})
        return Answer(f"{name}: {', '.join(f'{key} = {str(value).lower()}' for key, value in keys.items())}")

    async def adopt(self, typed: str) -> Answer:
        installed = self._core.frontier.installed()
        project = typed.strip().lower() if "/" in typed else project_named(typed, installed)
        with asking_github(project):
            try:
                count = await self._core.frontier.adopt(project)
            except NotFound:
                message = f"the App is not installed on {project}; valid: {listed(sorted(installed))}"
                raise Refusal("unknown_project", message) from None
        return Answer(f"{project}: adopted {counted(count, 'Issue')}")

    async def release(self, project: str) -> Answer:
        """Stop watching. Unpushed work goes to rescue refs first, while the Project can still be reached."""
        parts, name = self._parts, self._project(project).name
        parts.rooms.leaving.add(name)
        try:
            lives = [live for live in parts.runs.live.values() if live.run.project == name]
            for live in lives:
                parts.runs.halt(live, Halt.SHUTDOWN)
            for live in lives:
                await live.ended()
            for task in [task for task in parts.tasks.open.values() if task.project == name]:
                parts.lifecycle.let_go(task)
            await parts.checkouts.tidy(name)
            with asking_github(name):
                await self._core.frontier.release(name)
        finally:
            parts.rooms.leaving.discard(name)
        return Answer(f"{name} is no longer watched; `hostler project adopt {name}` watches it again")

    async def _scan(self) -> None:
        try:
            await self._core.frontier.sweep()
        finally:
            self._parts.mode.scans -= 1
            self._core.rearm()

    def _edit(self, changes: Mapping[tuple[str, ...], object]) -> None:
        self._core.config.edit(changes)
        self._parts.catch_up()
