"""Where a RunSpec is carried out: its sandboxes, and the making and setting up of its checkout."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from dispatch.runner.environment.commands import CommandFailed, Commands
from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import remove
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.git.checkouts import CheckoutFactory, is_large
from dispatch.runner.git.mirror import GitMirror, GitMirrors
from dispatch.runner.git.work import WorkspaceGit
from dispatch.runner.sandbox import view
from dispatch.runner.sandbox.running import Sandbox, SandboxSpec, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace
from frontier.clock import Clock
from frontier.settings import read_secret

# With no token: an App's would open every repository of the installation to any one of them.
SUBMODULES = """export GIT_ALLOW_PROTOCOL=https:http
git -c 'url.https://github.com/.insteadOf=git@github.com:' submodule update --init --recursive --checkout"""


@dataclass(frozen=True)
class RunnerContext:
    """What all of a Machine's Runs share."""

    data_dir: Path
    mirrors: GitMirrors
    checkouts: CheckoutFactory
    clock: Clock
    secrets: Secrets
    hidden: Callable[[], Collection[Path]]


class RunEnvironment:
    def __init__(
        self, context: RunnerContext, spec: RunSpec, workspace: Workspace, transcript: Transcript
    ) -> None:
        self._context = context
        self._spec = spec
        self._workspace = workspace
        self._transcript = transcript
        self.mirror: GitMirror = context.mirrors.of(spec.project_id)
        self.work = WorkspaceGit(spec, workspace, self.mirror, context.secrets)
        self.commands = Commands(transcript, context.secrets)
        self.setup_secrets = {name: read_secret(name, None) for name in spec.environment.setup_secrets}
        context.secrets.learn(*self.setup_secrets.values())
        self.wants_spare = False

    def sandbox(
        self, proxy: EgressProxy | None, needs: Iterable[Path] = ()
    ) -> AbstractAsyncContextManager[Sandbox]:
        spec, workspace, environment = self._spec, self._workspace, self._spec.environment
        shown = self._view(needs) if environment.sandbox != "none" else None
        env = {
            "PATH": view.search_path(shown, environment.mounts),
            "HOSTLER_ISSUE": spec.issue,
            "CI": "true",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        return open_sandbox(
            SandboxSpec(
                view=shown,
                proxy=proxy,
                cwd=workspace.checkout,
                home=workspace.home,
                scratch=workspace.scratch,
                env=env | environment.env,
                lock=workspace.lock,
            )
        )

    def _view(self, needs: Iterable[Path]) -> view.FileView:
        context, workspace, agent = self._context, self._workspace, self._spec.agent
        hidden = [context.data_dir, context.mirrors.root, *context.hidden()]
        hidden += [agent.key_file] if agent and agent.key_file else []
        mounts = self.outside_the_data(self._spec.environment.mounts)
        shown, writable = [*mounts, *needs, self.mirror.objects], [workspace.home, workspace.notes]
        (shown if self._spec.kind == "turn" else writable).append(workspace.checkout)
        return view.build(shown, writable, hidden)

    def outside_the_data(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if not self._in_data(path)]

    def _in_data(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._context.data_dir)

    def check_mounts(self) -> None:
        for path in self._spec.environment.mounts:
            if not path.exists() or self._in_data(path):
                fault = "is in the data folder, which is never shown" if path.exists() else "does not exist"
                raise RunFailed("setup_failed", f"The mount {path} {fault}. Correct the Project's `mounts`.")

    async def prepare(self) -> None:
        """Have a checkout that is set up."""
        spec, workspace = self._spec, self._workspace
        if await self._is_kept():
            return
        workspace.note(anchor=None, pending=None)
        await remove(workspace.checkout, workspace.notes, *([] if spec.kind == "turn" else [workspace.home]))
        workspace.home.mkdir(exist_ok=True)
        workspace.notes.mkdir()
        (workspace.notes / "exclude").write_text("__pycache__/\n")
        await self._context.checkouts.make(workspace.checkout, spec, self.mirror, self.work.config)
        self.wants_spare = is_large(workspace.checkout)
        has_submodules = os.path.lexists(workspace.checkout / ".gitmodules")
        if spec.kind != "turn" and (has_submodules or spec.environment.setup):
            async with self.sandbox(None) as sandbox:
                if has_submodules:
                    await self._fetch_submodules(sandbox)
                if spec.environment.setup:
                    await self._set_up(sandbox, spec.environment.setup)
        workspace.note(anchor=spec.base, base=spec.base, setup=spec.environment.setup)

    async def _is_kept(self) -> bool:
        spec, record = self._spec, self._workspace.record
        if record.anchor is None or spec.kind != "work":
            return spec.kind == "turn" and record.anchor == spec.base
        if record.setup == spec.environment.setup or record.pending == "work":
            return True
        # A new `setup` needs a checkout and a home that no agent has had; the work must be safe elsewhere.
        return not await self.mirror.is_ancestor(record.anchor, spec.start or spec.base)

    async def _fetch_submodules(self, sandbox: Sandbox) -> None:
        self._transcript.step("Fetching submodules")
        try:
            await self.commands.run(sandbox, SUBMODULES)
        except CommandFailed:
            self._transcript.step(
                "Some submodules stay empty. Fetch private ones in `setup`, with `setup_secrets`"
            )

    async def _set_up(self, sandbox: Sandbox, setup: str) -> None:
        given = {name: value for name, value in self.setup_secrets.items() if value}
        if unset := ", ".join(name for name in self.setup_secrets if name not in given):
            raise RunFailed(
                "setup_failed", f"`setup_secrets` names {unset}, which Hostler's environment lacks."
            )
        self._transcript.step("Running setup")
        try:
            await self.commands.run(sandbox, setup, given)
        except CommandFailed as error:
            raise RunFailed("setup_failed", f"`setup` {error}") from None
        if given:
            # Package managers write their tokens into config files, which the agent could read.
            own = Secrets()
            own.learn(*given.values())
            await self.work.wipe(sandbox, own.forms, self._workspace.checkout, self._workspace.home)
        await self.work.disown(sandbox)
