"""Where a RunSpec is carried out: its checkout and sandbox, its services, and fresh copies for `verify`."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dispatch.runner import notes
from dispatch.runner.environment import preparation
from dispatch.runner.environment.cache import Environment
from dispatch.runner.environment.checkout import WorkspaceCheckout, can_share
from dispatch.runner.environment.commands import CommandFailed, Commands
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.found_verify import FoundVerify
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.environment.sandboxes import WorkspaceSandboxes
from dispatch.runner.environment.setup import Setup, network_of
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.git.work import WorkspaceGit
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import CommandReport, CommandSource, EnvironmentReport, RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import SetupRecord, Workspace
from frontier.background import meanwhile
from frontier.settings import read_secret


class VerifyCommand(NamedTuple):
    text: str
    source: CommandSource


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
        self.network = network_of(context, spec, transcript)
        self.sandboxes = WorkspaceSandboxes(context, spec, workspace)
        self._checkout = WorkspaceCheckout(context, spec, workspace, transcript)
        self._recipe: Recipe | None = None
        """The base's. A Turn has none."""
        self._serving: Sandbox | None = None
        context.secrets.learn(*(read_secret(name, None) for name in spec.environment.setup_secrets))

    async def prepare(self) -> None:
        """Have a checkout that is set up."""
        self.sandboxes.check_mounts()
        recipe = None if self._spec.kind == "turn" else await self._base_recipe()
        if not await self._checkout.is_kept(recipe):
            await self._checkout.make(recipe, self._spec.base)

    async def prepare_ahead(self) -> EnvironmentReport | None:
        """Have the Environment and a spare copy before a Run needs them, and prove a found `verify`."""
        context, spec, recipe = self._context, self._spec, await self._base_recipe()
        self.sandboxes.check_mounts()
        environment = await preparation.obtain(context, spec, recipe, self._transcript.add)
        with context.environments.holding(environment):
            template = environment.template(
                environment.shared.exists() and await context.overlays.available()
            )
            await context.checkouts.warm(self.mirror, template, spec.base)
            if spec.environment.verify is None:
                await self._found_verify(recipe).finish()
        return self._report(environment.record.installed)

    def sandbox(
        self, proxy: EgressProxy | None, needs: Iterable[Path] = ()
    ) -> AbstractAsyncContextManager[Sandbox]:
        return self.sandboxes.open(proxy, needs, self._found_in_use())

    def _found_in_use(self) -> Recipe | None:
        """The base's recipe if either command is found. The agent and `verify` must get the same PATH."""
        settings = self._spec.environment
        return self._recipe if None in (settings.setup, settings.verify) else None

    def look_ahead(self) -> None:
        """Start what can be done while the agent works."""
        spec, environment = self._spec, self._checkout.environment
        if spec.kind != "trial":
            self._replace_spare()
            if self._recipe and environment and spec.environment.verify is None:
                self._found_verify(self._recipe).start()

    def _replace_spare(self) -> None:
        if template := self._checkout.wants_spare:
            warming = self._context.checkouts.warm(self.mirror, template, self._spec.base)
            self._context.scratch.spawn(warming, "make a spare checkout")

    async def catch_up(self, sandbox: Sandbox) -> str:
        """Set the checkout up again if its dependency files have changed. Returns what to tell the agent."""
        failure = await self._set_up_again(sandbox, self.work.anchor)
        installed, recipe = self._workspace.record.installed, self._recipe
        if failure := failure or (installed.failure if installed else None):
            return notes.on_setup_failure(failure)
        return (
            notes.on_found(recipe.setup, recipe.found.verify) if recipe and recipe.source == "found" else ""
        )

    async def _set_up_again(self, sandbox: Sandbox, commit: str, *, is_copy: bool = False) -> str | None:
        workspace = self._workspace
        if (installed := workspace.record.installed) is None:
            return None
        recipe = await self._recipe_at(commit)
        differs = recipe.setup and recipe.files not in (None, installed.files)
        if not differs and recipe.submodules in (None, installed.submodules):
            return None
        setup, failure = Setup(self._context, self._spec, workspace, self._transcript, self.network), None
        workspace.note(pending="litter")
        if recipe.submodules not in (None, installed.submodules):
            await setup.fetch_submodules(sandbox)
        if differs:
            self._transcript.step("The dependency files have changed, so setup runs again")
            if recipe.source == "found":
                inside, own = workspace.inside, self._spec.environment.env
                variables = recipe.variables(inside.checkout, inside.home, sandbox.env["PATH"])
                sandbox.env |= variables | own | {"PATH": variables["PATH"]}
            failure = await setup.run(sandbox, recipe)
            # A written one may refuse to run over what it left, as `uv venv` and `mkdir` do.
            if failure and recipe.source != "found" and (is_copy or await self._sets_up_from_clean(commit)):
                self._transcript.step("Trying setup once more, without the files that it made before")
                if is_copy:
                    await self.work.disown(sandbox)  # with no agent, all that is new is `setup`'s
                await self.work.uninstall(sandbox)
                failure = await setup.run(sandbox, recipe)
        await self.work.disown(sandbox)
        # After a failure nobody knows what is installed, so the next Run tries again.
        done = {"files": "" if failure else recipe.files, "submodules": recipe.submodules, "failure": None}
        workspace.note(pending=None, installed=installed.model_copy(update=done))
        return failure

    async def _sets_up_from_clean(self, commit: str) -> bool:
        """Asked of a copy, since an agent is better off with outdated dependencies than with none."""
        try:
            async with self.fresh_copy(commit):
                return True
        except CommandFailed:
            return False

    async def start_services(self, sandbox: Sandbox, running: AsyncExitStack) -> None:
        """They last as long as `running`. Raises CommandFailed, whose text is a whole sentence."""
        if not self._spec.environment.services:
            return
        self._workspace.note(pending="litter")
        for command in self._spec.environment.services:
            self._transcript.step(f"Starting the service {command}")
            try:
                await running.enter_async_context(self.commands.service(sandbox, command))
            except CommandFailed as error:
                raise CommandFailed(f"The service `{command}` {error}") from None
        await self.work.disown(sandbox, by_service=True)
        self._workspace.note(pending=None)
        self._serving = sandbox
        running.callback(setattr, self, "_serving", None)

    async def verify_command(self) -> VerifyCommand | None:
        """The one that is written, or a found one once it has passed on the base."""
        spec, settings = self._spec, self._spec.environment
        if settings.verify is not None:
            return VerifyCommand(settings.verify, settings.verify_from) if settings.verify else None
        recipe = await self._base_recipe()
        found = self._found_verify(recipe)
        if spec.kind != "trial" and found.is_awaited():
            self._transcript.step("Waiting to see whether the found test command passes on the base")
            await found.finish()
        text = "\n".join(recipe.found.verify) if spec.kind == "trial" else found.adopted()
        return VerifyCommand(text, "found") if text else None

    def _found_verify(self, recipe: Recipe) -> FoundVerify:
        copy_of_base = partial(self._fresh_copy, recipe.commit, None, None)
        return FoundVerify(self._context, self._spec, recipe, copy_of_base)

    def report(self) -> EnvironmentReport | None:
        """Each command, where it came from, and what is wrong with a found one."""
        return self._report(self._workspace.record.installed)

    def _report(self, installed: SetupRecord | None) -> EnvironmentReport | None:
        recipe, settings = self._recipe, self._spec.environment
        if recipe is None:
            return None
        setup = CommandReport(
            text=recipe.setup, source=recipe.source, failure=installed.failure if installed else None
        )
        verify: CommandReport | None = CommandReport(text=settings.verify or "", source=settings.verify_from)
        if settings.verify is None:
            verify = self._found_verify(recipe).report()
            if verify and self._spec.kind == "trial":  # it runs them all, proved or not
                verify = CommandReport(text="\n".join(recipe.found.verify), source="found")
        return EnvironmentReport(
            setup=setup if setup.text else None, verify=verify if verify and verify.text else None
        )

    def fresh_copy(self, commit: str) -> AbstractAsyncContextManager[Sandbox]:
        """A sandbox on a new checkout of the commit, set up and with its services, that no agent has had.

        Raises CommandFailed, whose text is a whole sentence, if `setup` or a service fails on that commit.
        """
        return self._fresh_copy(commit, self._checkout.environment, self._workspace.folder, self._transcript)

    @asynccontextmanager
    async def fresh_copy_with_hooks(self, commit: str) -> AsyncIterator[tuple[Sandbox, dict[str, str]]]:
        """As `fresh_copy`, with the paths of the hooks that `setup` installed there."""
        copying = self._copy(commit, self._checkout.environment, self._workspace.folder, self._transcript)
        async with copying as (sandbox, work):
            yield sandbox, await work.installed_hooks(sandbox)

    @asynccontextmanager
    async def _fresh_copy(
        self, commit: str, environment: Environment | None, parent: Path | None, transcript: Transcript
    ) -> AsyncIterator[Sandbox]:
        async with self._copy(commit, environment, parent, transcript) as (sandbox, _):
            yield sandbox

    @asynccontextmanager
    async def _copy(
        self, commit: str, environment: Environment | None, parent: Path | None, transcript: Transcript
    ) -> AsyncIterator[tuple[Sandbox, WorkspaceGit]]:
        context, spec, recipe = self._context, self._spec, await self._base_recipe()
        async with AsyncExitStack() as stack:
            workspace = await stack.enter_async_context(Workspace.temporary(context.scratch, parent))
            copy = RunEnvironment(context, spec, workspace, transcript)
            if parent:
                copy.network = self.network
            # The commit's own recipe is needed below, and is slow to read on a large repository.
            reading = await stack.enter_async_context(meanwhile(self._recipe_at(commit)))
            await copy._checkout.make(recipe, commit, environment)
            if held := copy._checkout.environment:
                stack.enter_context(context.environments.holding(held))
            copy._replace_spare()
            opening = copy.sandboxes.open(copy.network.for_work(), found=self._found_in_use())
            sandbox = await stack.enter_async_context(opening)
            await asyncio.wait([reading])
            fails_on_base = workspace.record.installed and workspace.record.installed.failure
            if (failure := await copy._set_up_again(sandbox, commit, is_copy=True)) and not fails_on_base:
                raise CommandFailed(f"The dependency files have changed, and {failure}")
            if self._serving and not can_share(spec):
                # With no network of its own, the copy would find its services' ports taken by the agent's.
                sandbox.env["TMPDIR"] = self._serving.env["TMPDIR"]
            else:
                await copy.start_services(sandbox, stack)
            yield sandbox, copy.work

    async def _base_recipe(self) -> Recipe:
        if self._recipe is None:
            self._recipe = await self._recipe_at(self._spec.setup_commit or self._spec.base)
        return self._recipe

    async def _recipe_at(self, commit: str) -> Recipe:
        return await self._context.recipes.of(self.mirror, commit, self._spec.environment)
