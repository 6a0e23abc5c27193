"""Prepares an Environment: a checkout of the base that no agent has had, `setup`, and what that leaves."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from dispatch.runner.environment import layers
from dispatch.runner.environment.cache import Environment, EnvironmentRecord
from dispatch.runner.environment.context import RunnerContext
from dispatch.runner.environment.recipe import Recipe
from dispatch.runner.environment.setup import Setup, network_of
from dispatch.runner.folders import copy_into, make_readable
from dispatch.runner.git import GitError
from dispatch.runner.git.checkouts import Template, git_config
from dispatch.runner.machine import Report
from dispatch.runner.spec import RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.workspace import Workspace

DOWNLOAD_CACHES = """.cache .npm/_cacache .yarn/berry/cache .local/share/pnpm/store .local/share/uv/python
    go/pkg/mod .cargo/registry .cargo/git .m2/repository .gradle/caches""".split()  # noqa: SIM905
MOST_RENEWALS = 20
"""Download caches only grow, so after this many renewals they start empty."""


async def obtain(context: RunnerContext, spec: RunSpec, recipe: Recipe, report: Report) -> Environment:
    """The recipe's Environment, prepared now if this Machine has none."""
    on_base = spec.model_copy(
        update={"base": recipe.commit, "start": None, "merge": (), "issue": "", "branch": spec.base_branch}
    )
    return await context.environments.obtain(
        spec.project_id,
        recipe,
        partial(_prepare, context, on_base, recipe),
        report,
        retry=spec.kind == "trial",
    )


async def _prepare(
    context: RunnerContext, spec: RunSpec, recipe: Recipe, draft: Path, report: Report
) -> EnvironmentRecord:
    transcript, mirror = Transcript(report, context.secrets), context.mirrors.of(spec.project_id)
    began = context.clock.now()
    record = EnvironmentRecord(
        installed=recipe.installed(), commit=recipe.commit, settings=recipe.settings_digest, prepared_at=began
    )
    if not (recipe.setup or recipe.submodules):
        return record
    transcript.step(f"Preparing the Environment on {recipe.commit[:7]}")
    transcript.preparing("a checkout")
    async with Workspace.temporary(context.scratch) as workspace:
        workspace.note(environment=draft.name)
        config = git_config(spec, mirror, workspace.notes / "exclude")
        await context.checkouts.make(workspace.folder, Template(), spec, mirror, recipe.commit, config)
        record.renewals = await _warm_caches(context, spec.project_id, workspace.home)
        before = await asyncio.to_thread(layers.stamps, workspace.checkout, await mirror.paths(recipe.commit))
        setup = Setup(context, spec, workspace, transcript, network_of(context, spec, transcript))
        record.installed.failure = await setup.on_base(recipe)
        await make_readable(*workspace.outside, workspace.notes)
        await asyncio.to_thread(_store, workspace.folder, before, draft, record)
    record.prepared_at = context.clock.now()
    transcript.step(f"Prepared the Environment in {record.prepared_at - began:.1f}s")
    transcript.preparing("")
    return record


async def _warm_caches(context: RunnerContext, project_id: int, home: Path) -> int:
    """Start from the download caches of the Project's last Environment. Returns the count of renewals."""
    last = next(iter(context.environments.of(project_id)), None)
    if last is None or last.record.renewals >= MOST_RENEWALS:
        return 0
    for name in DOWNLOAD_CACHES:
        cache = last.shared / "home" / name
        if layers.is_beneath(last.shared / "home", name) and cache.is_dir() and not cache.is_symlink():
            with suppress(GitError):  # a cache with gaps costs only downloads
                await copy_into(home / name, cache)
    return last.record.renewals + 1


def _store(prepared: Path, before: layers.Stamps, draft: Path, record: EnvironmentRecord) -> None:
    made = layers.survey(prepared / "checkout", before)
    layers.split(prepared, made, draft)
    shared, private = (list(layers.entries(draft / name)) for name in ("shared", "private"))
    record.size = sum({entry.st_ino: entry.st_blocks * 512 for entry in (*shared, *private)}.values())
    record.patched, record.shared_files, record.private_files = made.patched, len(shared), len(private)
