"""Foresees a push that GitHub would refuse, so that no Run is paid for whose work could not be delivered."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from frontier.github import branches, merge_rules
from frontier.github.budget import Urgency
from frontier.github.client import GitHub
from frontier.github.errors import Forbidden, GitHubError, Rejected
from frontier.github.repository import ETagCache, Repository
from frontier.rules.refs import Ref

TRUSTED_FOR = 600
"""Seconds for which rules that allowed one Issue's branch are taken to allow the next one's."""


def name_taken(branch: str, by: str) -> str:
    return (
        f'git cannot have a branch "{branch}" beside the branch "{by}"; '
        "rename that one, or set another `branch_prefix`"
    )


def may_block_creating(protection: dict[str, Any], branch: str) -> bool:
    """Whether the base's classic protection shuts the App out, under a pattern that may cover the branch."""
    pattern = protection.get("pattern") or ""
    may_cover = "*" in pattern and ("/" in pattern or "**" in pattern or "/" not in branch)
    return may_cover and bool(protection.get("blocksCreations")) and protection.get("viewerCanPush") is False


class PushObstacles:
    def __init__(self, github: GitHub, refused: Callable[[str], frozenset[int]]) -> None:
        """`refused` gives a Project's Issues whose first push GitHub refused."""
        self._github = github
        self._refused = refused
        self._cleared: dict[str, frozenset[int]] = {}
        """By Project, the refusals after which a branch could still be created."""
        self._allowed: dict[tuple[str, str], float] = {}
        """When each Project's rules last allowed a name, which is given without its number."""

    async def of(self, ref: Ref, branch: str, base: str) -> str | None:
        """What would refuse the new branch, with its remedy. Raises GitHubError."""
        key, now = (ref.project, branch.removesuffix(str(ref.number))), time.monotonic()
        refused = self._refused(ref.project)
        is_suspect = not refused <= self._cleared.get(ref.project, frozenset())
        if not is_suspect and key in self._allowed and now < self._allowed[key] + TRUSTED_FOR:
            return None
        if not await self._github.may_write(ref.project, "contents"):
            return "the App may not write to the repository's contents; accept that permission on GitHub"
        repo = Repository(self._github, ETagCache(), ref.project, urgency=Urgency.PICK)
        ruleset, protection = await asyncio.gather(
            branches.ruleset_against_creating(repo, branch), merge_rules.classic(repo, base)
        )
        if ruleset:
            return (
                f'the ruleset "{ruleset}" forbids creating the branch "{branch}"; '
                "let the App bypass it, or set another `branch_prefix`"
            )
        # An App cannot read the classic protection of a branch that does not exist. It can only try.
        is_suspect = is_suspect or may_block_creating(protection, branch)
        if is_suspect and (said := await _refusal_to_create(repo, f"{key[1]}0", base)):
            return (
                f'GitHub does not let the App create a branch such as "{branch}" ({said}); '
                "add the App to those who may push in the branch protection, or set another `branch_prefix`"
            )
        self._allowed[key], self._cleared[ref.project] = now, refused
        return None


async def _refusal_to_create(repo: Repository, branch: str, base: str) -> str | None:
    """Create the branch at the base's tip, and delete it again. Returns GitHub's words if it refuses."""
    if not (tip := await branches.tip(repo, base)):
        return None
    try:
        await branches.plant(repo, f"refs/heads/{branch}", tip)
    except (Forbidden, Rejected) as refusal:
        return " ".join(refusal.message.split())[:300]
    with suppress(GitHubError):
        await branches.delete(repo, f"refs/heads/{branch}")
    return None
