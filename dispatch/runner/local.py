"""The Machine that this process runs on."""

import asyncio
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import structlog

from dispatch.runner import confine, view
from dispatch.runner.checkouts import Checkouts
from dispatch.runner.execution import Execution
from dispatch.runner.failure import RunFailed, outcome_of
from dispatch.runner.folders import remove
from dispatch.runner.git import GitError
from dispatch.runner.machine import Report
from dispatch.runner.mirror import Mirrors
from dispatch.runner.network import Gate
from dispatch.runner.order import Order, Outcome, Secret
from dispatch.runner.sandbox import Terms, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.site import Grounds
from dispatch.runner.workspace import Workspace
from frontier.clock import Clock
from frontier.rules.standing import Why

log = structlog.get_logger()
PROBE_DEADLINE = 60
PROBE = 'git --version && echo >written && ! cat "$1"'


class Runner:
    connected = True

    def __init__(
        self,
        data_dir: Path,
        mirrors: Mirrors,
        clock: Clock,
        secrets: Secrets,
        hidden: Callable[[], Collection[Path]],
        min_free_mb: Callable[[], int],
    ) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        data_dir = data_dir.resolve()
        self._grounds = Grounds(data_dir, mirrors, Checkouts(data_dir / "spares"), clock, secrets, hidden)
        self._workspaces = data_dir / "workspaces"
        self._min_free_mb = min_free_mb
        self._no_sandbox: Why | None = None

    async def probe(self) -> None:
        """Prove that a sandbox starts, can work, and cannot read the data folder."""
        folder = self._grounds.data_dir / "probe"
        home, canary = folder / "home", folder / "canary"
        fault = f"The sandbox has no git, or does not hide the data folder. {confine.REMEDY}"
        try:
            home.mkdir(parents=True, exist_ok=True)
            canary.touch()
            shown = view.build((), [home], [self._grounds.data_dir, *self._grounds.hidden()])
            env = {"PATH": view.search_path(shown, ())}
            terms = Terms(view=shown, gate=Gate((), log.debug), cwd=home, home=home, scratch=folder, env=env)
            async with (
                asyncio.timeout(PROBE_DEADLINE),
                open_sandbox(terms) as sandbox,
                sandbox.launch(["/bin/sh", "-c", PROBE, "sh", str(canary)], {}) as child,
            ):
                fault = fault if await child.wait() else ""
        except RunFailed as error:
            fault = error.failure.message
        except OSError as error:
            fault = f"The sandbox could not be tried ({error!r}). {confine.REMEDY}"
        self._no_sandbox = Why("sandbox_unavailable", fault) if fault else None

    def hold(self, sandboxed: bool) -> Why | None:
        if sandboxed and self._no_sandbox:
            return self._no_sandbox
        if shutil.disk_usage(self._grounds.data_dir).free >> 20 < (least := self._min_free_mb()):
            return Why(
                "disk_full", f"the data folder's disk has less than {least} MB free (min_free_disk_mb)"
            )
        return None

    def holds(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        return frozenset(name for name, key in credentials.items() if not (key.env or key.file) or key.read())

    async def execute(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        chores: list[asyncio.Task[None]] = []

        def meanwhile(wants_spare: bool) -> None:
            chores.append(asyncio.create_task(self._chores(order, wants_spare)))

        try:
            if order.environment.sandbox != "none" and self._no_sandbox:
                raise RunFailed("sandbox_unavailable", self._no_sandbox.text)
            workspace = Workspace(self._workspaces, order.workspace)
            async with workspace.held():
                outcome = await Execution(self._grounds, order, workspace, report).run(stop, meanwhile)
            if not stop.is_set():
                await asyncio.gather(*chores)
            return outcome
        except Exception as error:
            return outcome_of(error)
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*chores, return_exceptions=True)

    async def rejoin(self, order: Order, report: Report, stop: asyncio.Event) -> Outcome:
        """No agent outlives the server: save what it left, or repeat an Outcome that was reached."""
        try:
            workspace = Workspace(self._workspaces, order.workspace)
            async with workspace.held():
                return await Execution(self._grounds, order, workspace, report).rejoin()
        except Exception as error:
            return outcome_of(error)

    def workspaces(self) -> list[Path]:
        return sorted(self._workspaces.glob("*/"))

    async def discard(self, workspace: str) -> None:
        place = Workspace(self._workspaces, workspace)
        if place.folder.exists():
            async with place.held():
                # First, so that a checkout half deleted is never taken for the agent's work.
                place.note(anchor=None, pending=None)
                await remove(place.folder)

    async def warm(self, project_id: int, base: str) -> None:
        """Prepare the Project's next checkout ahead. A Run on a large repository does this by itself."""
        if not self.hold(sandboxed=False):
            await self._grounds.checkouts.warm(self._grounds.mirrors.of(project_id), base)

    async def _chores(self, order: Order, wants_spare: bool) -> None:
        """Done while the agent works. A failure costs later Runs only time."""
        try:
            if wants_spare:
                await self.warm(order.project_id, order.base)
            await self._grounds.mirrors.of(order.project_id).tidy()
        except (GitError, OSError) as error:
            log.warning("could not prepare for the next run", project=order.project, error=str(error))
