"""What becomes of a checkout after its work: unpushed commits are rescued, and then it is deleted."""

import asyncio
from collections.abc import Iterable, Mapping
from pathlib import Path

import structlog

from dispatch.origin import remote_of
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors, PushRefused
from dispatch.runner.machine import Machine
from dispatch.runs.rescue import pushable
from dispatch.store.database import Database
from dispatch.store.queries import runs_of
from dispatch.store.records import Checkout
from dispatch.wording import issue_of_workspace, rescue_ref
from frontier.background import Background, Coalescer
from frontier.github.errors import GitHubError
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
RESCUE_PATIENCE = 5


class Checkouts:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        mirrors: GitMirrors,
        machines: Mapping[str, Machine],
        background: Background,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._mirrors = mirrors
        self._machines = machines
        self._background = background
        self._tidying = Coalescer(background, "tidy", self._tidy)
        self._strays: list[Path] = []
        self._refused: set[str] = set()
        """Checkouts whose rescue refs GitHub would not take."""

    def notice_strays(self, folders: Iterable[Path]) -> None:
        """A store that was lost or replaced leaves checkouts that this one cannot rescue, and so keeps."""
        self._strays = [folder for folder in folders if not self._get(folder.name)]
        for folder in self._strays:
            log.warning("a checkout from an earlier store may hold unpushed work", path=str(folder))

    def strays(self) -> list[str]:
        return [folder.name for folder in self._strays if folder.exists()]

    def use(self, name: str, project: str, machine: str) -> None:
        checkout = self._get(name) or Checkout(name=name, project=project)
        checkout.machines = sorted({*checkout.machines, machine})
        checkout.expires = None
        self._db.save(checkout)

    def release(self, name: str, unsaved: str | None, keep_for: float | None) -> None:
        """`keep_for=None` keeps it until a person deletes it."""
        if checkout := self._get(name):
            checkout.unsaved = unsaved or checkout.unsaved
            checkout.expires = None if keep_for is None else self._background.clock.now() + keep_for
            self._db.save(checkout)
            self._tidying.poke(name)

    async def is_rescued(self, name: str) -> bool:
        """Whether its work has reached GitHub. Waits a little for a push that is under way."""
        if (checkout := self._get(name)) and checkout.unsaved:
            await asyncio.wait([self._tidying.poke(name)], timeout=RESCUE_PATIENCE)
            checkout = self._get(name)
        return not (checkout and checkout.unsaved) and name not in self._refused

    def rescue(self, name: str, project: str, commit: str) -> None:
        """Have a commit reach the rescue ref of this name. A checkout of that name stays."""
        checkout = self._get(name) or Checkout(name=name, project=project, expires=0)
        checkout.unsaved = commit
        self._db.save(checkout)
        self._tidying.poke(name)

    async def tidy(self, project: str | None = None) -> None:
        now = self._background.clock.now()
        for checkout in self._db.find(Checkout, **({"project": project} if project else {})):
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
        if checkout is None or checkout.expires is None or checkout.expires > self._background.clock.now():
            return
        machines = [machine for each in checkout.machines if (machine := self._machines.get(each))]
        for machine in machines:
            if machine.connected:
                await machine.discard(name)
        if all(machine.connected for machine in machines):
            self._db.delete(Checkout, name=name, expires=checkout.expires)

    async def _rescue(self, checkout: Checkout, head: str) -> bool:
        ref = rescue_ref(checkout.name)
        mirror = self._mirrors.of(self._db.projects.id_of(checkout.project))
        try:
            await mirror.keep(ref, head)
            if checkout.project in self._frontier.projects():
                await mirror.fetch(remote := await remote_of(self._frontier, checkout.project))
                runs = runs_of(self._db, Ref(checkout.project, issue_of_workspace(checkout.name)))
                author = (await self._frontier.github.app()).author
                # Hostler's commit is written anew at each save, so a later one does not descend from this.
                await mirror.push(remote, await pushable(mirror, head, runs, author), ref, force=True)
        except PushRefused as refusal:
            self._refused.add(checkout.name)
            log.warning("the rescue ref is only in Hostler's mirror", ref=ref, reason=str(refusal))
        except (GitError, GitHubError) as error:
            log.warning("the rescue ref will be pushed later", ref=ref, error=str(error))
            return False
        if (latest := self._get(checkout.name)) and latest.unsaved == head:
            latest.unsaved = None
            self._db.save(latest)
        return True

    def _get(self, name: str) -> Checkout | None:
        return self._db.first(Checkout, name=name)
