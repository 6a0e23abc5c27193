"""Foresees a push that GitHub would refuse, so that no Run is paid for whose work could not be delivered."""

import time

from frontier.github import branches
from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.repository import ETagCache, Repository
from frontier.rules.refs import Ref

TRUSTED_FOR = 600
"""Seconds for which rules that allowed one Issue's branch are taken to allow the next one's."""


def name_taken(branch: str, by: str) -> str:
    return (
        f'git cannot have a branch "{branch}" beside the branch "{by}"; '
        "rename that one, or set another `branch_prefix`"
    )


class PushObstacles:
    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._allowed: dict[tuple[str, str], float] = {}
        """When each Project's rules last allowed a name, which is given without its number."""

    async def of(self, ref: Ref, branch: str) -> str | None:
        """What would refuse the new branch, with its remedy. Raises GitHubError."""
        key, now = (ref.project, branch.removesuffix(str(ref.number))), time.monotonic()
        if key in self._allowed and now < self._allowed[key] + TRUSTED_FOR:
            return None
        if not await self._github.may_write(ref.project, "contents"):
            return "the App may not write to the repository's contents; accept that permission on GitHub"
        repo = Repository(self._github, ETagCache(), ref.project, urgency=Urgency.PICK)
        if ruleset := await branches.ruleset_against_creating(repo, branch):
            return (
                f'the ruleset "{ruleset}" forbids creating the branch "{branch}"; '
                "let the App bypass it, or set another `branch_prefix`"
            )
        self._allowed[key] = now
        return None
