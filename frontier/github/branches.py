"""Branches, their rules, and commits that GitHub signs."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

from frontier.github import merge_rules
from frontier.github.errors import Forbidden, NotFound, Rejected
from frontier.github.repository import Repository


async def tip(repo: Repository, branch: str) -> str | None:
    """Read the SHA of a branch's latest commit. None if there is no such branch."""
    try:
        return await repo.get(f"/git/ref/heads/{quote(branch)}", lambda ref: str(ref["object"]["sha"]))
    except NotFound:
        return None


async def move(repo: Repository, branch: str, sha: str, *, exists: bool) -> None:
    """Fast-forward a branch to `sha`, or create it there."""
    git = repo.api.rest.git
    if exists:
        await git.async_update_ref(repo.owner, repo.name, f"heads/{quote(branch)}", sha=sha, force=False)
    # One that is at `sha` already may come from an earlier request, whose answer was lost.
    elif (refusal := await plant(repo, f"refs/heads/{branch}", sha)) and await tip(repo, branch) != sha:
        raise refusal


async def plant(repo: Repository, ref: str, sha: str) -> Rejected | None:
    """Create a ref, given in full. If it exists, GitHub's refusal is returned and not raised."""
    try:
        await repo.api.rest.git.async_create_ref(repo.owner, repo.name, ref=ref, sha=sha)
    except Rejected as refusal:
        if "already exists" not in refusal.message:
            raise
        return refusal
    return None


async def delete(repo: Repository, ref: str) -> None:
    """Delete a ref, given in full, such as `refs/heads/topic`."""
    await repo.api.rest.git.async_delete_ref(repo.owner, repo.name, quote(ref.removeprefix("refs/")))


async def demands_signatures(repo: Repository, branch: str) -> bool:
    """Check whether a ruleset or classic branch protection requires signed commits."""
    rules, classic = await asyncio.gather(
        merge_rules.rulesets(repo, branch), merge_rules.classic(repo, branch)
    )
    return "required_signatures" in dict(rules) or bool(classic.get("requiresSignatures"))


async def ruleset_against_creating(repo: Repository, branch: str) -> str | None:
    """Name a ruleset that restricts the branch's creation, and that the App is known not to bypass."""
    with suppress(Forbidden, NotFound):  # a plan that has no rulesets, or one that the App may not read
        rules = await repo.all(f"/rules/branches/{quote(branch)}", dict)
        for number in {rule["ruleset_id"] for rule in rules if rule["type"] == "creation"}:
            ruleset = await repo.get(f"/rulesets/{number}", dict)
            if ruleset.get("current_user_can_bypass") in ("never", "pull_requests_only"):
                return str(ruleset["name"])
    return None


class SignedCommit(NamedTuple):
    sha: str
    author: tuple[str, str]


async def signed_commit(repo: Repository, tree: str, parents: Sequence[str], message: str) -> SignedCommit:
    """Create a commit that GitHub signs, which it does when an App names no author or committer."""
    reply = await repo.api.rest.git.async_create_commit(
        repo.owner, repo.name, tree=tree, parents=list(parents), message=message
    )
    made = reply.json()
    return SignedCommit(made["sha"], (made["author"]["name"], made["author"]["email"]))
