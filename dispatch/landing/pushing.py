"""Putting work on the Issue's branch, over nobody's commits."""

from contextlib import suppress
from typing import NamedTuple

from dispatch.landing.model import Landing, Work
from dispatch.landing.site import Site
from dispatch.runner.git import GitError
from dispatch.runner.mirror import PushRefused
from frontier.github import branches
from frontier.github.errors import GitHubError

WORKFLOWS = ".github/workflows/"


class Conflict(Exception):
    """The branch has commits that cannot be merged with the work."""


class Target(NamedTuple):
    branch: str
    tip: str | None
    base_tip: str
    signed: bool


class Pushed(NamedTuple):
    tip: str
    exact: bool
    """It holds the work's files and nothing else, so `verify` speaks for it."""


async def is_rewritten(site: Site, landing: Landing, tip: str) -> bool:
    """Whether someone has dropped delivered commits from the branch, which a merge would bring back."""
    if not landing.delivered or landing.delivered == tip:
        return False
    await site.mirror.ensure(site.remote, tip)
    lost = await site.mirror.missing(landing.delivered)
    return bool(lost) or not await site.mirror.is_ancestor(landing.delivered, tip)


async def push(site: Site, work: Work, target: Target, subject: str) -> Pushed:
    """Can be repeated. Raises Conflict or PushRefused."""
    head, tip = work.head, target.tip
    if tip and not await site.mirror.is_ancestor(tip, head):
        if await site.mirror.is_ancestor(head, tip) or await _same_files(site, head, tip):
            return Pushed(tip, await _same_files(site, work.head, tip))
        if not (merged := await _merged(site, head, tip, "Merge the commits added to the branch")):
            raise Conflict
        head = merged
    if head != tip:
        head = await _send(site, head, target, subject)
    return Pushed(head, await _same_files(site, work.head, head))


async def _send(site: Site, head: str, target: Target, subject: str) -> str:
    try:
        if target.signed:
            return await _send_signed(site, head, target, subject)
        await site.mirror.push(await site.remote(), head, target.branch)
    except PushRefused as refusal:
        if refusal.code == "unsigned" and not target.signed:
            return await _send(site, head, target._replace(signed=True), subject)
        if refusal.code == "workflows" and (current := await _with_current_workflows(site, head, target)):
            return await _send(site, current, target, subject)
        raise
    return head


async def _with_current_workflows(site: Site, head: str, target: Target) -> str | None:
    """GitHub also refuses a branch that is merely behind the base on its workflow files."""
    if await site.mirror.is_ancestor(target.base_tip, head):
        return None
    if any(path.startswith(WORKFLOWS) for path in await site.mirror.changed_paths(target.base_tip, head)):
        return None
    return await _merged(site, head, target.base_tip, "Merge the base")


async def _send_signed(site: Site, head: str, target: Target, subject: str) -> str:
    """One commit with the same files. They travel by git to a ref that no branch rule covers."""
    parents = [target.tip] if target.tip else []
    fork = await site.merge_base(head, target.base_tip)
    if fork and not (target.tip and await site.mirror.is_ancestor(fork, target.tip)):
        parents.append(fork)
    elif target.tip and await _same_files(site, head, target.tip):
        return target.tip
    staging = f"refs/hostler/staging/{head}"
    await site.mirror.push(await site.remote(), head, staging)
    tree = await site.mirror.git("rev-parse", f"{head}^{{tree}}")
    signed = await branches.signed_commit(site.repo, tree, parents, subject)
    await branches.move(site.repo, target.branch, signed, exists=target.tip is not None)
    with suppress(GitHubError):
        await branches.delete(site.repo, staging)
    await site.mirror.ensure(site.remote, signed)
    return signed


async def _same_files(site: Site, a: str, b: str) -> bool:
    return (
        a == b
        or len(set((await site.mirror.git("rev-parse", f"{a}^{{tree}}", f"{b}^{{tree}}")).split())) == 1
    )


async def _merged(site: Site, ours: str, theirs: str, message: str) -> str | None:
    """A merge commit, if git can make one unaided."""
    try:
        tree = await site.mirror.git("merge-tree", "--write-tree", ours, theirs)
    except GitError:
        return None
    name, email = (await site.frontier.github.app()).author
    identity = ("-c", f"user.name={name}", "-c", f"user.email={email}")
    return await site.mirror.git(*identity, "commit-tree", tree, "-p", ours, "-p", theirs, "-m", message)
