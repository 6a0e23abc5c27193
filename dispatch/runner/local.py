"""The Machine that this process runs on."""

import asyncio
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import structlog

from dispatch.runner.environment.run_environment import RunnerContext
from dispatch.runner.execution import Execution
from dispatch.runner.failure import RunFailed, outcome_of
from dispatch.runner.folders import remove
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.git import GitError
from dispatch.runner.git.checkouts import CheckoutFactory
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.machine import Report
from dispatch.runner.sandbox import confine, view
from dispatch.runner.sandbox.running import SandboxSpec, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import Outcome, RunSpec, Secret
from dispatch.runner.workspace import Workspace
from frontier.clock import Clock
from frontier.rules.issue_status import Why

log = structlog.get_logger()
PROBE_DEADLINE = 60
PROBE = 'git --version && echo >written && ! cat "$1"'


class Runner:
    connected = True

    def __init__(
        self,
        data_dir: Path,
        mirrors: GitMirrors,
        clock: Clock,
        secrets: Secrets,
        hidden: Callable[[], Collection[Path]],
        min_free_mb: Callable[[], int],
    ) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        data_dir = data_dir.resolve()
        self._context = RunnerContext(
            data_dir, mirrors, CheckoutFactory(data_dir / "spares"), clock, secrets, hidden
        )
        self._workspaces = data_dir / "workspaces"
        self._min_free_mb = min_free_mb
        self._no_sandbox: Why | None = None

    async def probe(self) -> None:
        """Prove that a sandbox starts, can work, and cannot read the data folder."""
        folder = self._context.data_dir / "probe"
        home, canary = folder / "home", folder / "canary"
        fault = f"The sandbox has no git, or does not hide the data folder. {confine.REMEDY}"
        try:
            home.mkdir(parents=True, exist_ok=True)
            canary.touch()
            shown = view.build((), [home], [self._context.data_dir, *self._context.hidden()])
            env = {"PATH": view.search_path(shown, ())}
            spec = SandboxSpec(view=shown, proxy=EgressProxy(), cwd=home, home=home, scratch=folder, env=env)
            async with (
                asyncio.timeout(PROBE_DEADLINE),
                open_sandbox(spec) as sandbox,
                sandbox.launch(["/bin/sh", "-c", PROBE, "sh", str(canary)], {}) as child,
            ):
                fault = fault if await child.wait() else ""
        except RunFailed as error:
            fault = error.failure.message
        except OSError as error:
            fault = f"The sandbox could not be tried ({error!r}). {confine.REMEDY}"
        self._no_sandbox = Why("sandbox_unavailable", fault) if fault else None

    def unavailable_reason(self, sandboxed: bool) -> Why | None:
        if sandboxed and self._no_sandbox:
            return self._no_sandbox
        if shutil.disk_usage(self._context.data_dir).free >> 20 < (least := self._min_free_mb()):
            return Why(
                "disk_full", f"the data folder's disk has less than {least} MB free (min_free_disk_mb)"
            )
        return None

    def credentials_present(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        return frozenset(name for name, key in credentials.items() if not (key.env or key.file) or key.read())

    async def execute(self, spec: RunSpec, report: Report, stop: asyncio.Event) -> Outcome:
        chores: list[asyncio.Task[None]] = []

        def meanwhile(wants_spare: bool) -> None:
            chores.append(asyncio.create_task(self._chores(spec, wants_spare)))

        try:
            if spec.environment.sandbox != "none" and self._no_sandbox:
                raise RunFailed("sandbox_unavailable", self._no_sandbox.text)
            workspace = Workspace(self._workspaces, spec.workspace)
            async with workspace.held():
                outcome = await Execution(self._context, spec, workspace, report).run(stop, meanwhile)
            if not stop.is_set():
                await asyncio.gather(*chores)
            return outcome
        except Exception as error:
            return outcome_of(error)
        finally:
            for chore in chores:
                chore.cancel()
            await asyncio.gather(*chores, return_exceptions=True)

    async def rejoin(self, spec: RunSpec, report: Report, stop: asyncio.Event) -> Outcome:
        """No agent outlives the server: save what it left, or repeat an Outcome that was reached."""
        try:
            workspace = Workspace(self._workspaces, spec.workspace)
            async with workspace.held():
                return await Execution(self._context, spec, workspace, report).rejoin()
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
        if not self.unavailable_reason(sandboxed=False):
            await self._context.checkouts.warm(self._context.mirrors.of(project_id), base)

    async def _chores(self, spec: RunSpec, wants_spare: bool) -> None:
        """Done while the agent works. A failure costs later Runs only time."""
        try:
            if wants_spare:
                await self.warm(spec.project_id, spec.base)
            await self._context.mirrors.of(spec.project_id).tidy()
        except (GitError, OSError) as error:
            log.warning("could not prepare for the next run", project=spec.project, error=str(error))
