"""Starts `verify` for the next child of a plan early, as if the sibling ahead of it were merged already.

Nothing is decided by it. A pass is remembered by its files, and counts only if the real merge gives the same.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from dispatch.landing.access import ProjectAccess
from dispatch.landing.model import Landing
from dispatch.landing.trial_merge import trial_merge
from dispatch.runner.git import GitError
from dispatch.runner.git.commits import same_files
from dispatch.settings import Settings
from frontier.background import Background, first_of
from frontier.github.errors import GitHubError
from frontier.rules.refs import Ref

VerifyCommit = Callable[[ProjectAccess, Landing, str, str, asyncio.Event], Awaitable[object]]


@dataclass
class _Speculation:
    commit: str | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Speculator:
    def __init__(
        self, verify: VerifyCommit, settings: Callable[[], Settings], background: Background
    ) -> None:
        self._verify = verify
        self._settings = settings
        self._background = background
        self._begun: dict[Ref, _Speculation] = {}

    def __contains__(self, child: Ref) -> bool:
        return child in self._begun

    def start(self, access: ProjectAccess, child: Landing, ahead: Landing) -> None:
        self._begun[child.ref] = speculation = _Speculation()
        self._background.spawn(self._run(access, child, ahead, speculation), f"verify {child.ref} early")

    async def settle(self, access: ProjectAccess, child: Ref, merged: str, stop: asyncio.Event) -> None:
        """At the child's turn: wait for its early `verify` if that has the right files, or else end it."""
        early = self._begun.get(child)
        if early and early.commit and await same_files(access.mirror, early.commit, merged):
            await first_of(early.ended.wait(), stop.wait())
        self.stop(child)

    def stop(self, child: Ref) -> None:
        if speculation := self._begun.pop(child, None):
            speculation.stop.set()

    async def _run(
        self, access: ProjectAccess, child: Landing, ahead: Landing, speculation: _Speculation
    ) -> None:
        settings = self._settings().project(child.ref.project)
        try:
            with suppress(GitError, GitHubError):  # its turn meets the fault again, and tells of it
                if not (child.head and ahead.head and ahead.base_tip):
                    return
                target = await trial_merge(access, ahead, settings, ahead.head, ahead.base_tip)
                merged = await trial_merge(access, child, settings, child.head, target.commit)
                if not (target.conflicts or merged.conflicts or speculation.stop.is_set()):
                    speculation.commit = merged.commit
                    await self._verify(access, child, merged.commit, target.commit, speculation.stop)
        finally:
            speculation.ended.set()
