"""Opens sandboxes on a workspace: its files, over its Environment's, and its variables."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from dispatch.runner.environment import programs
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.failure import RunFailed
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.sandbox import view
from dispatch.runner.sandbox.running import Sandbox, SandboxSpec, open_sandbox
from dispatch.runner.spec import RunSpec
from dispatch.runner.workspace import Workspace

OWN_PROCESSES = 32
"""Room for the sandbox's init and for git."""


class WorkspaceSandboxes:
    def __init__(self, context: RunnerContext, spec: RunSpec, workspace: Workspace) -> None:
        self._context = context
        self._spec = spec
        self._workspace = workspace
        self._own_programs = programs.own_folder(context.data_dir)

    def open(
        self,
        proxy: EgressProxy | None,
        needs: Iterable[Path] = (),
        found: Recipe | None = None,
        *,
        watched: bool = True,
    ) -> AbstractAsyncContextManager[Sandbox]:
        """`found` is a recipe whose found commands are to work there.

        Only the sandbox that saves a stopped Run's work is not `watched`, since it begins over a limit.
        """
        spec, workspace, settings = self._spec, self._workspace, self._spec.environment
        shown = self._view(needs) if settings.sandbox != "none" else None
        inside = workspace.inside if shown else workspace.outside
        path = settings.env.get("PATH") or view.search_path(shown, settings.mounts)
        path = os.pathsep.join((path, str(self._own_programs)))
        variables = found.variables(inside.checkout, inside.home, path) if found else {"PATH": path}
        env = {
            "HOSTLER_ISSUE": spec.issue,
            "CI": "true",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }
        opening = open_sandbox(
            SandboxSpec(
                view=shown,
                proxy=proxy,
                cwd=inside.checkout,
                home=inside.home,
                scratch=workspace.scratch,
                env=env | variables | settings.env | {"PATH": variables["PATH"]},
                lock=workspace.lock,
                # Above the cap, so that the watchdog sees it passed and can say so.
                max_processes=2 * settings.max_processes + OWN_PROCESSES,
            )
        )
        folders = (*workspace.outside, workspace.notes, workspace.scratch)
        return self._context.watchdog.watching(opening, settings, folders) if watched else opening

    def _view(self, needs: Iterable[Path]) -> view.FileView:
        context, workspace, spec = self._context, self._workspace, self._spec
        hidden = [context.data_dir, context.mirrors.root, *context.hidden()]
        hidden += [spec.agent.key_file] if spec.agent and spec.agent.key_file else []
        shown = [*self.outside_the_data(spec.environment.mounts), *needs]
        shown += [context.mirrors.of(spec.project_id).objects, self._own_programs, programs.uv()]
        if workspace.record.environment is not None:
            files = view.build(shown, [workspace.notes], hidden, placed=self._placed())
            files.links[workspace.checkout] = workspace.inside.checkout
            return files
        writable = [workspace.home, workspace.notes]
        (shown if spec.kind == "turn" else writable).append(workspace.checkout)
        return view.build(shown, writable, hidden)

    def _placed(self) -> Iterator[view.Placed]:
        """All tracked files are the workspace's own, so its work can be saved even with no lower layer."""
        workspace = self._workspace
        can_overlay = workspace.record.overlay and self._context.overlays.result is not False
        environment = self._context.environments.named(workspace.record.environment) if can_overlay else None
        for own, at in zip(workspace.outside, workspace.inside, strict=True):
            lower = environment.shared / own.name if environment else None
            if lower and lower.is_dir() and any(lower.iterdir()):
                work = workspace.folder / "overlay" / own.name
                work.mkdir(parents=True, exist_ok=True)
                yield view.Placed(own, at, lower, work)
            else:
                yield view.Placed(own, at)

    def outside_the_data(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in paths if not self._in_data(path)]

    def _in_data(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self._context.data_dir)

    def check_mounts(self) -> None:
        for path in self._spec.environment.mounts:
            if not path.exists() or self._in_data(path):
                fault = "is in the data folder, which is never shown" if path.exists() else "does not exist"
                raise RunFailed("setup_failed", f"The mount {path} {fault}. Correct the Project's `mounts`.")
