"""A Project as a Landing reaches it: on GitHub and in the mirror."""

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from dispatch.conversation.conversations import Conversations
from dispatch.origin import remote_of
from dispatch.runner.git.mirror import GitMirror, Remote
from dispatch.runner.secrets import Secrets
from dispatch.settings import ProjectSettings
from frontier.clock import Clock
from frontier.github import branches, checks
from frontier.github.checks import Check
from frontier.github.errors import Gone, Moved, NotFound
from frontier.github.repository import Repository
from frontier.reports import Project
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref
from frontier.service import Frontier

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ProjectAccess:
    project: Project
    repo: Repository
    mirror: GitMirror
    frontier: Frontier
    secrets: Secrets
    clock: Clock
    conversations: Conversations

    def read(self, work: Coroutine[Any, Any, T]) -> Coroutine[object, None, T]:
        return self.frontier.guarded(self.project.name, work)

    async def remote(self) -> Remote:
        return await remote_of(self.frontier, self.project.name)

    async def demands_signatures(self, target: str, settings: ProjectSettings) -> bool:
        """What goes into a plan's branch must suit the base too."""
        names = {target, settings.base_or(self.project.default_branch)}
        return any(
            await asyncio.gather(*(self.read(branches.demands_signatures(self.repo, name)) for name in names))
        )

    async def issue(self, ref: Ref) -> IssueStatus | None:
        """Read afresh. None once it has been deleted or transferred."""
        try:
            return await self.frontier.read(ref)
        except (NotFound, Gone, Moved):
            return None

    async def checks(self, sha: str, *, as_listed: bool = False) -> tuple[tuple[Check, ...], int | None]:
        """A commit's checks apart from Hostler's own, and the id of that one. `as_listed` saves a request."""
        found = await self.read((checks.listed if as_listed else checks.read)(self.repo, sha))
        app = (await self.frontier.github.app()).id
        own = next((check.id for check in found if check.app == app), None)
        return tuple(check for check in found if check.app != app), own


def is_on_hold(issue: IssueStatus | None) -> bool:
    return issue is not None and issue.on_hold
