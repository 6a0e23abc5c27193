"""The way to a Project on GitHub, and to its writers, for those who read what was said there."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar

from dispatch.conversation.vetting import LONG_TEXT
from dispatch.runner.secrets import Secrets
from frontier.github.budget import Urgency
from frontier.github.errors import NotFound
from frontier.github.repository import ETagCache, Repository
from frontier.service import Frontier

T = TypeVar("T")


class Repositories:
    def __init__(self, frontier: Frontier, secrets: Secrets) -> None:
        self.scrub = secrets.scrub
        self._frontier = frontier
        self._thread = asyncio.Lock()

    def of(self, project: str, urgency: Urgency = Urgency.PICK) -> Repository:
        return Repository(self._frontier.github, ETagCache(), project, urgency=urgency)

    def site(self, project: str) -> str:
        """Its address on the web."""
        if not (found := self._frontier.projects().get(project)):
            raise NotFound(None, f"{project} is no longer watched")
        return found.url

    async def hostler(self) -> str:
        return (await self._frontier.github.app()).login

    async def writers(self, project: str, acts: Iterable[tuple[str, float]]) -> set[str]:
        """Among those who acted at these times."""
        latest, hostler = dict(sorted(acts)), await self.hostler()
        asked = [login for login in latest if login != hostler]
        found = await asyncio.gather(*(self._frontier.is_writer(project, who, latest[who]) for who in asked))
        return {login for login, writes in zip(asked, found, strict=True) if writes}

    async def parsing(self, sources: Iterable[str], work: Callable[[], T]) -> T:
        """Do work that parses these texts: on a thread if they are long, so that the server answers."""
        if sum(map(len, sources)) <= LONG_TEXT:
            return work()
        async with self._thread:
            return await asyncio.to_thread(work)
