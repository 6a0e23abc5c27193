"""The Machine that this process runs on."""

import asyncio
import compileall
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from dispatch.runner import git
from dispatch.runner.attachments import AttachmentStore
from dispatch.runner.environment.cache import EnvironmentCache
from dispatch.runner.environment.checkout import can_share
from dispatch.runner.environment.commands import within_time
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.overlays import OverlayProbe
from dispatch.runner.environment.proofs import Proofs
from dispatch.runner.environment.recipe import Recipes
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.execution import Execution
from dispatch.runner.failure import INTERRUPTED, RunFailed, failed, outcome_of
from dispatch.runner.folders import Scratch, remove
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.git.checkouts import CheckoutFactory
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.inbox import Inbox
from dispatch.runner.limits.machine import MachineGauge
from dispatch.runner.limits.watchdog import Watchdog
from dispatch.runner.machine import Report
from dispatch.runner.sandbox import confine, view
from dispatch.runner.sandbox.running import SandboxSpec, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import Outcome, RunSpec, Secret
from dispatch.runner.steering import Steering
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace
from frontier.background import Background, first_of
from frontier.clock import Clock
from frontier.rules.issue_status import EndedBy, Why

CACHE_MB = 20_480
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
        cache_mb: Callable[[], int] = lambda: CACHE_MB,
        background: Background | None = None,
    ) -> None:
        """What it does between Runs goes on in `background`, which its owner must close."""
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        data_dir = data_dir.resolve()
        self.background = background or Background(clock)
        scratch = Scratch(data_dir / "spares", self.background)
        self.overlays = OverlayProbe(scratch)
        self.watchdog = Watchdog(MachineGauge(data_dir), min_free_mb)
        self._context = RunnerContext(
            data_dir=data_dir,
            mirrors=mirrors,
            clock=clock,
            secrets=secrets,
            hidden=hidden,
            scratch=scratch,
            checkouts=CheckoutFactory(scratch),
            recipes=Recipes(),
            environments=EnvironmentCache(data_dir / "environments", scratch, clock),
            overlays=self.overlays,
            proofs=Proofs(data_dir / "environments"),
            watchdog=self.watchdog,
        )
        self.attachments = AttachmentStore(data_dir)
        self._cache_mb = cache_mb
        self._workspaces = data_dir / "workspaces"
        self._min_free_mb = min_free_mb
        self._no_sandbox: Why | None = None
        self._old_git: Why | None = None

    async def probe(self) -> None:
        """Prove that a sandbox starts, can work, and cannot read the data folder."""
        self._context.scratch.clear()
        # A sandbox cannot write there, so it would compile these programs at each start.
        await asyncio.to_thread(compileall.compile_dir, view.INSIDE, quiet=2)
        with suppress(git.GitError):  # a missing git is found below
            said, will_do = await git.version(self._context.data_dir)
            self._old_git = (
                None if will_do else Why("old_git", f"{said} is too old; {git.REMEDY}", EndedBy.OPERATOR)
            )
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
        self._no_sandbox = Why("sandbox_unavailable", fault, EndedBy.OPERATOR) if fault else None

    def unavailable_reason(self, sandboxed: bool) -> Why | None:
        if self._old_git:
            return self._old_git
        if sandboxed and self._no_sandbox:
            return self._no_sandbox
        if self.watchdog.gauge.free_disk() >> 20 < (least := self._min_free_mb()):
            self._evict(room_mb=0)
            text = f"the data folder's disk has less than {least} MB free (min_free_disk_mb)"
            return Why("disk_full", text, EndedBy.OPERATOR)
        return self.watchdog.shortage()

    def credentials_present(self, credentials: Mapping[str, Secret]) -> frozenset[str]:
        return frozenset(name for name, key in credentials.items() if not (key.env or key.file) or key.read())

    async def execute(
        self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox | None = None
    ) -> Outcome:
        try:
            if spec.environment.sandbox != "none" and self._no_sandbox:
                raise RunFailed("sandbox_unavailable", self._no_sandbox.text)
            if spec.kind == "prepare":
                return await self._prepare(spec, report, stop)
            async with self._workspace_for(spec) as workspace:
                steering = Steering(spec, workspace, inbox or Inbox(), self.attachments, report)
                outcome = await Execution(self._context, spec, workspace, report, steering).run(stop)
                if outcome.failure and outcome.failure.code == "disk_short":
                    # Its work is saved, and no other Run could start beside these files.
                    workspace.note(anchor=None)
                    await remove(*workspace.outside, workspace.notes)
                return outcome
        except Exception as error:
            return outcome_of(error)
        finally:
            self._evict(self._cache_mb())
            self._context.scratch.spawn(self._context.mirrors.of(spec.project_id).tidy(), "repack a mirror")

    async def _prepare(self, spec: RunSpec, report: Report, stop: asyncio.Event) -> Outcome:
        context = self._context
        if not can_share(spec) or not self._cache_mb():
            return Outcome(kind="done")
        # No file of this workspace is ever made.
        workspace = Workspace(self._workspaces, spec.workspace)
        environment = RunEnvironment(context, spec, workspace, Transcript(report, context.secrets))
        preparing, _ = await first_of(
            within_time(context.clock, spec.timeout, environment.prepare_ahead()), stop.wait()
        )
        if stop.is_set():
            return INTERRUPTED
        try:
            return Outcome(kind="done", environment=preparing.result())
        except TimeoutError:
            return failed("timeout", "`setup` took longer than the Project's `timeout`.")

    async def rejoin(
        self, spec: RunSpec, report: Report, stop: asyncio.Event, inbox: Inbox | None = None
    ) -> Outcome:
        """No agent outlives the server: save what it left, or repeat an Outcome that was reached."""
        if spec.kind == "prepare":
            return INTERRUPTED
        try:
            async with self._workspace_for(spec) as workspace:
                steering = Steering(spec, workspace, inbox or Inbox(), self.attachments, report)
                return await Execution(self._context, spec, workspace, report, steering).rejoin()
        except Exception as error:
            return outcome_of(error)

    @asynccontextmanager
    async def _workspace_for(self, spec: RunSpec) -> AsyncIterator[Workspace]:
        if spec.kind == "verify":
            async with Workspace.temporary(self._context.scratch) as workspace:
                yield workspace
        else:
            async with (workspace := Workspace(self._workspaces, spec.workspace)).held():
                yield workspace

    def workspaces(self) -> list[Path]:
        return sorted(self._workspaces.glob("*/"))

    async def discard(self, workspace: str) -> None:
        place = Workspace(self._workspaces, workspace)
        if place.folder.exists():
            async with place.held():
                # First, so that a checkout half deleted is never taken for the agent's work.
                place.note(anchor=None, pending=None)
                await remove(place.folder)
            self.attachments.prune()
            self._evict(self._cache_mb())

    def _evict(self, room_mb: int) -> None:
        # Without overlays, an Environment's spare is as large as it is.
        copies = 2 if self.overlays.result is False else 1
        with suppress(OSError):
            for folder in self._context.environments.evict(self._pinned, room_mb << 20, copies):
                self._context.checkouts.drop_spares_of(folder)

    def _pinned(self) -> set[str]:
        """The Environments that checkouts are on."""
        pinned = set()
        for folder in self.workspaces():
            with suppress(ValidationError):
                pinned.add(Workspace(self._workspaces, folder.name).stored_record().environment or "")
        return pinned
