"""Decides who is a writer in each Project, and remembers the answers briefly."""

import asyncio
from collections.abc import Mapping

from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.github.issues_shapes import GHOST
from frontier.projects import Projects

REMEMBER = 60
WRITING_PERMISSIONS = ("admin", "write")


class Writers:
    def __init__(self, projects: Projects, clock: Clock) -> None:
        self._projects = projects
        self._clock = clock
        self._answers: dict[tuple[str, str], tuple[bool, float]] = {}

    async def among(self, project: str, acted_at: Mapping[str, float], urgency: Urgency) -> set[str]:
        """An answer from before someone acted is not used: their access may just have changed."""
        found = await asyncio.gather(*(self._ask(project, who, at, urgency) for who, at in acted_at.items()))
        return {who for who, writes in zip(acted_at, found, strict=True) if writes}

    def tidy(self) -> None:
        since = self._clock.now() - REMEMBER
        self._answers = {key: answer for key, answer in self._answers.items() if answer[1] > since}

    async def _ask(self, project: str, login: str, acted_at: float, urgency: Urgency) -> bool:
        login, now = login.lower(), self._clock.now()
        if login.endswith("[bot]"):
            trusted = self._projects.settings().github.trusted_bots
            return login in trusted or login.removesuffix("[bot]") in trusted
        if login == GHOST:
            return False
        writes, asked_at = self._answers.get((project, login), (False, 0))
        if asked_at <= max(now - REMEMBER, acted_at + 1):
            permission = await self._projects.repository(project, urgency).permission(login)
            writes = permission in WRITING_PERMISSIONS
            self._answers[project, login] = writes, now
        return writes
