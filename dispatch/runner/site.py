"""Where an Order is carried out: its sandboxes, and the making and setting up of its checkout."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path

from dispatch.runner import view
from dispatch.runner.checkouts import Checkouts, is_large
from dispatch.runner.commands import CommandFailed, Commands
from dispatch.runner.failure import RunFailed
from dispatch.runner.folders import remove
from dispatch.runner.mirror import Mirror, Mirrors
from dispatch.runner.network import Gate
from dispatch.runner.order import Order
from dispatch.runner.sandbox import Sandbox, Terms, open_sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.transcript import Transcript
from dispatch.runner.work import Work
from dispatch.runner.workspace import Workspace
from frontier.clock import Clock
from frontier.settings import read_secret

# With no token: an App's would open every repository of the installation to any one of them.
SUBMODULES = """export GIT_ALLOW_PROTOCOL=https:http
git -c 'url.https://github.com/.insteadOf=git@github.com:' submodule update --init --recursive --checkout"""


@dataclass(frozen=True)
class Grounds:
    """What all of a Machine's Runs share."""

    data_dir: Path
    mirrors: Mirrors
    checkouts: Checkouts
    clock: Clock
    secrets: Secrets
    hidden: Callable[[], Collection[Path]]


class Site:
    def __init__(self, grounds: Grounds, order: Order, workspace: Workspace, transcript: Transcript) -> None:
        self._grounds = grounds
        self._order = order
        self._workspace = workspace
        self._transcript = transcript
        self.mirror: Mirror = grounds.mirrors.of(order.project_id)
        self.work = Work(order, workspace, self.mirror, grounds.secrets)
        self.commands = Commands(transcript, grounds.secrets)
        self.setup_secrets = {name: read_secret(name, None) for name in order.environment.setup_secrets}
        grounds.secrets.learn(*self.setup_secrets.values())
        self.wants_spare = False

    def sandbox(self, gate: Gate | None, needs: Iterable[Path] = ()) -> AbstractAsyncContextManager[Sandbox]:
        order, workspace, environment = self._order, self._workspace, self._order.environment
        shown = self._view(needs) if environment.sandbox != "none" else None
        env = {
            "PATH": view.search_path(shown, environment.mounts),
            "HOSTLER_ISSUE": order.issue,
            "CI": "true",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        return open_sandbox(
            Terms(
                view=shown,
                gate=gate,
                cwd=workspace.checkout,
                home=workspace.home,
                scratch=workspace.scratch,
                env=env | environment.env,
                lock=workspace.lock,
            )
        )

    def _view(self, needs: Iterable[Path]) -> view.View:
        grounds, workspace, agent = self._grounds, self._workspace, self._order.agent
        hidden = [grounds.data_dir, grounds.mirrors.root, *grounds.hidden()]
        hidden += [agent.key_file] if agent and agent.key_file else []
        mounts = self.outside_the_data(self._order.environment.mounts)
        shown, writable = [*mounts, *needs, self.mirror.objects], [workspace.home, workspace.notes]
        (shown if self._order.kind == "turn" else writable).append(workspace.checkout)
        return view.build(shown, writable, hidden)

    def outside_the_data(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if not self._in_data(path)]

    def _in_data(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._grounds.data_dir)

    def check_mounts(self) -> None:
        for path in self._order.environment.mounts:
            if not path.exists() or self._in_data(path):
                fault = "is in the data folder, which is never shown" if path.exists() else "does not exist"
                raise RunFailed("setup_failed", f"The mount {path} {fault}. Correct the Project's `mounts`.")

    async def prepare(self) -> None:
        """Have a checkout that is set up."""
        order, workspace = self._order, self._workspace
        if await self._is_kept():
            return
        workspace.note(anchor=None, pending=None)
        await remove(workspace.checkout, workspace.notes, *([] if order.kind == "turn" else [workspace.home]))
        workspace.home.mkdir(exist_ok=True)
        workspace.notes.mkdir()
        (workspace.notes / "exclude").write_text("__pycache__/\n")
        await self._grounds.checkouts.make(workspace.checkout, order, self.mirror, self.work.config)
        self.wants_spare = is_large(workspace.checkout)
        has_submodules = os.path.lexists(workspace.checkout / ".gitmodules")
        if order.kind != "turn" and (has_submodules or order.environment.setup):
            async with self.sandbox(None) as sandbox:
                if has_submodules:
                    await self._fetch_submodules(sandbox)
                if order.environment.setup:
                    await self._set_up(sandbox, order.environment.setup)
        workspace.note(anchor=order.base, base=order.base, setup=order.environment.setup)

    async def _is_kept(self) -> bool:
        order, record = self._order, self._workspace.record
        if record.anchor is None or order.kind != "work":
            return order.kind == "turn" and record.anchor == order.base
        if record.setup == order.environment.setup or record.pending == "work":
            return True
        # A new `setup` needs a checkout and a home that no agent has had; the work must be safe elsewhere.
        return not await self.mirror.is_ancestor(record.anchor, order.start or order.base)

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
