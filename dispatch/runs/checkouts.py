"""What becomes of a checkout after its work: unpushed commits are rescued, and then it is deleted."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

import structlog

from dispatch.core import Core
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import PushRefused
from dispatch.runs.origin import remote_of
from dispatch.store.records import Checkout
from frontier.background import Coalescer
from frontier.github.errors import GitHubError

log = structlog.get_logger()


def rescue_ref(workspace: str) -> str:
    """Not a branch, so that it starts no CI and clutters no list."""
    return f"refs/hostler/rescue/{workspace}"


class Checkouts:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._tidying = Coalescer(core.background, "tidy", self._tidy)
        self._strays: list[Path] = []

    def notice_strays(self, folders: Iterable[Path]) -> None:
        """A store that was lost or replaced leaves checkouts that this one cannot rescue, and so keeps."""
        self._strays = [folder for folder in folders if not self._get(folder.name)]
        for folder in self._strays:
            log.warning("a checkout from an earlier store may hold unpushed work", path=str(folder))

    def strays(self) -> list[str]:
        return [folder.name for folder in self._strays if folder.exists()]

    def use(self, name: str, project: str, project_id: int, machine: str) -> None:
        checkout = self._get(name) or Checkout(name=name, project=project, project_id=project_id)
        checkout.machines = sorted({*checkout.machines, machine})
        checkout.expires = None
        self._core.db.save(checkout)

    def release(self, name: str, unsaved: str | None, keep_for: float | None) -> None:
        """`keep_for=None` keeps it until a person deletes it."""
        if checkout := self._get(name):
            checkout.unsaved = unsaved or checkout.unsaved
            checkout.expires = None if keep_for is None else self._core.now() + keep_for
            self._core.db.save(checkout)
            self._tidying.poke(name)

    async def tidy(self, project: str | None = None) -> None:
        now = self._core.now()
        for checkout in self._core.db.find(Checkout, **({"project": project} if project else {})):
            if checkout.unsaved or (checkout.expires is not None and checkout.expires <= now):
                await asyncio.shield(self._tidying.poke(checkout.name))

    async def _tidy(self, name: str) -> None:
        if (
            (checkout := self._get(name))
            and checkout.unsaved
            and not await self._rescue(checkout, checkout.unsaved)
        ):
            return
        checkout = self._get(name)
        if checkout is None or checkout.expires is None or checkout.expires > self._core.now():
            return
        machines = [machine for each in checkout.machines if (machine := self._core.machines.get(each))]
        for machine in machines:
            if machine.connected:
                await machine.discard(name)
        if all(machine.connected for machine in machines):
            self._core.db.delete(Checkout, name=name, expires=checkout.expires)

    async def _rescue(self, checkout: Checkout, head: str) -> bool:
        core, ref = self._core, rescue_ref(checkout.name)
        mirror = core.mirrors.of(checkout.project_id)
        try:
            await mirror.keep(ref, head)
            if checkout.project in core.frontier.projects():
                await mirror.push(await remote_of(core.frontier, checkout.project), head, ref)
        except PushRefused as refusal:
            log.warning("the rescue ref is only in Hostler's mirror", ref=ref, reason=str(refusal))
        except (GitError, GitHubError) as error:
            log.warning("the rescue ref will be pushed later", ref=ref, error=str(error))
            return False
        if (latest := self._get(checkout.name)) and latest.unsaved == head:
            latest.unsaved = None
            core.db.save(latest)
        return True

    def _get(self, name: str) -> Checkout | None:
        return self._core.db.first(Checkout, name=name)
