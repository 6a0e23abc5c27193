"""Gives a workspace its checkout: the one that it has, a copy of an Environment, or one set up in place."""

import asyncio
import os
import shlex
import shutil
from contextlib import suppress

from dispatch.runner.environment import layers, preparation
from dispatch.runner.environment.cache import Environment
from dispatch.runner.environment.commands import CommandFailed, Commands
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.environment.sandboxes import WorkspaceSandboxes
from dispatch.runner.environment.setup import Setup, network_of
from dispatch.runner.git import GitError
from dispatch.runner.git.checkouts import Template, git_config
from dispatch.runner.sandbox import confine
from dispatch.runner.spec import RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace


def can_share(spec: RunSpec) -> bool:
    """What `setup` makes holds its own path, and only Linux's sandbox can give every copy the same one."""
    return confine.LINUX and spec.environment.sandbox != "none" and spec.kind != "turn"


class WorkspaceCheckout:
    def __init__(
        self, context: RunnerContext, spec: RunSpec, workspace: Workspace, transcript: Transcript
    ) -> None:
        self._context = context
        self._spec = spec
        self._workspace = workspace
        self._transcript = transcript
        self._mirror = context.mirrors.of(spec.project_id)
        self._old_home = workspace.folder / "old-home"
        self.wants_spare: Template | None = None
        """Set once a checkout has been made that took long enough for the next to be made ahead."""

    @property
    def environment(self) -> Environment | None:
        return self._context.environments.named(self._workspace.record.environment)

    async def is_kept(self, recipe: Recipe | None) -> bool:
        spec, record = self._spec, self._workspace.record
        if record.anchor is None:
            return False
        await self._carry_home()
        if recipe is None:
            return record.anchor == spec.base
        if spec.kind == "trial":
            return False
        if record.pending == "work" or not await self._is_outdated(recipe):
            return True
        # The checkout may go only if its work is safe elsewhere.
        return not await self._mirror.is_ancestor(record.anchor, spec.start or spec.base)

    async def _is_outdated(self, recipe: Recipe) -> bool:
        spec, record = self._spec, self._workspace.record
        if record.setup != spec.environment.setup:
            return True
        if record.environment is None:
            is_behind = recipe.setup and (record.installed is None or record.installed.key != recipe.key)
            return bool(spec.merge and is_behind)
        if (
            not can_share(spec)
            or not self.environment
            or (record.overlay and not await self._context.overlays.available())
        ):
            return True
        return bool(spec.merge) and self.environment != self._context.environments.current(
            spec.project_id, recipe
        )

    async def make(self, recipe: Recipe | None, commit: str, environment: Environment | None = None) -> None:
        """A new checkout of the commit, on `environment` or else on the recipe's. A Turn has no recipe."""
        context, spec = self._context, self._spec
        if recipe and can_share(spec):
            environment = environment or await preparation.obtain(context, spec, recipe, self._transcript.add)
            with context.environments.holding(environment):
                await self._copy(environment, commit)
        else:
            await self._set_up_in_place(recipe, commit)
        self._workspace.note(anchor=commit, base=commit, setup=spec.environment.setup)
        await self._carry_home()

    async def _copy(self, environment: Environment, commit: str) -> None:
        overlay = environment.shared.exists() and await self._context.overlays.available()
        await self._lay_out(environment.template(overlay), commit)
        if patched := environment.record.patched:
            # Where the commit changes a file that `setup` patched, the patch gives way.
            changed = await self._mirror.git(
                "diff-tree", "-r", "-z", "--name-only", environment.record.commit, commit
            )
            await asyncio.to_thread(self._patch, environment, set(patched).difference(changed.split("\0")))
        self._workspace.note(
            environment=environment.name, overlay=overlay, installed=environment.record.installed
        )

    def _patch(self, environment: Environment, paths: set[str]) -> None:
        for path in paths:
            patch, file = environment.folder / "patched" / path, self._workspace.checkout / path
            file.unlink(missing_ok=True)
            if patch.is_symlink() or patch.is_file():
                shutil.copy2(patch, file, follow_symlinks=False)

    async def _set_up_in_place(self, recipe: Recipe | None, commit: str) -> None:
        context, spec, workspace = self._context, self._spec, self._workspace
        start = recipe.commit if recipe and recipe.setup else commit
        await self._lay_out(Template(), start)
        workspace.note(environment=None, overlay=False)
        if recipe is None:
            return
        if start != recipe.commit:
            recipe = await context.recipes.of(self._mirror, start, recipe.settings)
        network = network_of(context, spec, self._transcript)
        setup = Setup(context, spec.model_copy(update={"base": start}), workspace, self._transcript, network)
        workspace.note(installed=recipe.installed(await setup.on_base(recipe)))
        if start != commit:
            await self._switch(commit)

    async def _switch(self, commit: str) -> None:
        """In a sandbox, since `setup` has had the repository. What it patched is kept if it can be."""
        context, spec = self._context, self._spec
        target = shlex.join(("-q", "-B", spec.branch, commit))
        closed = network_of(context, spec, self._transcript).closed()
        async with WorkspaceSandboxes(context, spec, self._workspace).open(closed) as sandbox:
            checkout = "git -c core.hooksPath=/dev/null checkout"
            try:
                await Commands(self._transcript, context.secrets).run(
                    sandbox, f"{checkout} {target} 2>/dev/null || {checkout} -f {target}"
                )
            except CommandFailed as error:
                raise GitError(f"git checkout {error}") from None

    async def _lay_out(self, template: Template, commit: str) -> None:
        context, workspace = self._context, self._workspace
        # Before there is an anchor a home is `setup`'s, and may hold its secrets.
        has_thread = workspace.record.anchor is not None and self._spec.kind != "trial"
        if has_thread and workspace.home.exists():
            workspace.home.rename(self._old_home)
        workspace.note(anchor=None, pending=None, installed=None)
        context.scratch.discard(*workspace.folder.glob("temporary-*"))
        context.scratch.discard(*workspace.outside, workspace.notes, workspace.folder / "overlay")
        config = git_config(self._spec, self._mirror, workspace.notes / "exclude")
        await context.checkouts.make(workspace.folder, template, self._spec, self._mirror, commit, config)
        self.wants_spare = template if context.checkouts.is_slow(workspace.folder, template) else None

    async def _carry_home(self) -> None:
        """Can be repeated after a crash, since the old home goes only once all is moved."""
        if os.path.lexists(self._old_home):
            home, environment = self._workspace.home, self.environment
            home.mkdir(exist_ok=True)
            lower = environment.shared / "home" if environment else None
            with suppress(PermissionError):  # an agent that locked its home has lost its Thread
                await asyncio.to_thread(layers.carry_home, self._old_home, home, lower)
            self._context.scratch.discard(self._old_home)
