"""Runs `setup` in a workspace: on the base's code, or again where the dependency files have changed."""

import asyncio
import re
from contextlib import suppress

from dispatch.runner import notes
from dispatch.runner.environment import finding, programs
from dispatch.runner.environment.commands import CommandFailed, Commands, within_time
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.environment.sandboxes import WorkspaceSandboxes
from dispatch.runner.failure import RunFailed
from dispatch.runner.gateway.network import ProjectNetwork
from dispatch.runner.git.work import WorkspaceGit
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace
from frontier.settings import read_secret

# With no token: an App's would open every repository of the installation to any one of them.
SUBMODULES = """export GIT_ALLOW_PROTOCOL=https:http
git -c 'url.https://github.com/.insteadOf=git@github.com:' submodule update --init --recursive --checkout"""
FOUND_SHARE = 0.5
"""The part of a Run's `timeout` that a found `setup` may take, so that one that hangs holds nothing."""
ASKING_DEADLINE = 20


def network_of(context: RunnerContext, spec: RunSpec, transcript: Transcript) -> ProjectNetwork:
    settings = spec.environment
    learns = settings.learns_downloads
    return ProjectNetwork(
        context.data_dir, spec.project_id, settings, context.secrets, note=transcript.step, learns=learns
    )


class Setup:
    def __init__(
        self,
        context: RunnerContext,
        spec: RunSpec,
        workspace: Workspace,
        transcript: Transcript,
        network: ProjectNetwork,
    ) -> None:
        self._context = context
        self._spec = spec
        self._workspace = workspace
        self._transcript = transcript
        self._network = network
        self._sandboxes = WorkspaceSandboxes(context, spec, workspace)
        self._work = WorkspaceGit(spec, workspace, context.mirrors.of(spec.project_id), context.secrets)
        self._commands = Commands(transcript, context.secrets)

    async def on_base(self, recipe: Recipe) -> str | None:
        """Returns why a found `setup` failed. A written one that fails ends the Run."""
        if recipe.submodules:
            async with self._sandboxes.open(None) as sandbox:
                await self.fetch_submodules(sandbox)
        if not recipe.setup:
            return None
        if recipe.source == "operator":
            await self._with_secrets(recipe)
            return None
        self._network.learn(recipe.found.hosts)
        found = recipe if recipe.source == "found" else None
        async with self._sandboxes.open(self._network.for_setup(), found=found) as sandbox:
            failure = await self.run(sandbox, recipe)
            if failure and not found:
                raise RunFailed("setup_failed", failure)
            await self._learn_registries(sandbox, recipe)
            await self._work.disown(sandbox)
        return failure

    async def run(self, sandbox: Sandbox, recipe: Recipe) -> str | None:
        """With no secret, and whatever network the sandbox has. Returns why it failed."""
        try:
            if recipe.source == "found":
                limit = self._spec.timeout * FOUND_SHARE
                failure = await within_time(self._context.clock, limit, self._found(sandbox, recipe))
            else:
                failure = await self._command(sandbox, "setup", recipe.setup)
        except TimeoutError:
            failure = f"`setup` took longer than {notes.span(limit)}, half of the Project's `timeout`."
        finally:
            self._transcript.preparing("")
        return failure and notes.joined(failure, self._network.advice())

    async def fetch_submodules(self, sandbox: Sandbox) -> None:
        self._transcript.step("Fetching submodules")
        self._transcript.preparing("submodules")
        try:
            await self._commands.run(sandbox, SUBMODULES)
        except CommandFailed:
            self._transcript.step(
                "Some submodules stay empty. Fetch private ones in `setup`, with `setup_secrets`"
            )
        finally:
            self._transcript.preparing("")

    async def _command(
        self, sandbox: Sandbox, name: str, command: str, env: dict[str, str] | None = None
    ) -> str | None:
        self._transcript.step(f"Running {name}")
        self._transcript.preparing(name)
        try:
            await self._commands.run(sandbox, command, env or {})
        except CommandFailed as error:
            return f"`{name}` {error}"
        return None

    async def _found(self, sandbox: Sandbox, recipe: Recipe) -> str | None:
        """One command that fails does not stop the others, whose work the agent can still use."""
        failures = []
        for folder, toolchain in recipe.found.toolchains:
            commands = [finding.within(folder, command) for command in toolchain.setup]
            if lack := programs.missing(toolchain.programs, sandbox.env["PATH"], recipe.settings.mounts):
                failures.append(f"`{commands[-1]}` {lack}")
                continue
            failures += filter(None, [await self._command(sandbox, each, each) for each in commands])
        return next(iter(failures), None)

    async def _with_secrets(self, recipe: Recipe) -> None:
        named = {name: read_secret(name, None) for name in recipe.settings.setup_secrets}
        given = {name: value for name, value in named.items() if value}
        if unset := ", ".join(name for name in named if name not in given):
            raise RunFailed(
                "setup_failed", f"`setup_secrets` names {unset}, which Hostler's environment lacks."
            )
        self._context.secrets.learn(*given.values())
        async with self._sandboxes.open(None) as sandbox:
            try:
                if failure := await self._command(sandbox, "setup", recipe.setup, given):
                    raise RunFailed("setup_failed", failure)
            finally:
                self._transcript.preparing("")
            if given:
                # Package managers write their tokens into config files, which the agent could read.
                own = Secrets()
                own.learn(*given.values())
                await self._work.wipe(sandbox, own.forms, *self._workspace.inside)
            await self._work.disown(sandbox)

    async def _learn_registries(self, sandbox: Sandbox, recipe: Recipe) -> None:
        """An install from a lockfile or a warm cache may not contact the host that the next one needs."""
        quiet = Commands(Transcript(lambda _: None, self._context.secrets), self._context.secrets)
        for folder, toolchain in recipe.found.toolchains:
            if toolchain.registries:
                with suppress(CommandFailed, TimeoutError):
                    async with asyncio.timeout(ASKING_DEADLINE):
                        said = await quiet.run(sandbox, finding.within(folder, toolchain.registries))
                    self._network.learn(re.findall(r"(?m)(?:^|[,|])(https://[^\s,|]+)", said))
