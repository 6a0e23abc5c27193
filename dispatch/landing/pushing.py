"""Putting work on the Issue's branch, over nobody's commits."""

from contextlib import suppress
from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.model import Landing, Work
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import PushRefused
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


async def is_rewritten(access: ProjectAccess, landing: Landing, tip: str) -> bool:
    """Whether someone has dropped delivered commits from the branch, which a merge would bring back."""
    if not landing.delivered or landing.delivered == tip:
        return False
    await access.mirror.ensure(access.remote, tip)
    lost = await access.mirror.missing(landing.delivered)
    return bool(lost) or not await access.mirror.is_ancestor(landing.delivered, tip)


async def push(access: ProjectAccess, work: Work, target: Target, subject: str) -> Pushed:
    """Can be repeated. Raises Conflict or PushRefused."""
    head, tip = work.head, target.tip
    if tip and not await access.mirror.is_ancestor(tip, head):
        if await access.mirror.is_ancestor(head, tip) or await _same_files(access, head, tip):
            return Pushed(tip, await _same_files(access, work.head, tip))
        if not (merged := await _merged(access, head, tip, "Merge the commits added to the branch")):
            raise Conflict
        head = merged
    if head != tip:
        head = await _send(access, head, target, subject)
    return Pushed(head, await _same_files(access, work.head, head))


async def _send(access: ProjectAccess, head: str, target: Target, subject: str) -> str:
    try:
        if target.signed:
            return await _send_signed(access, head, target, subject)
        await access.mirror.push(await access.remote(), head, target.branch)
    except PushRefused as refusal:
        if refusal.code == "unsigned" and not target.signed:
            return await _send(access, head, target._replace(signed=True), subject)
        if refusal.code == "workflows" and (current := await _with_current_workflows(access, head, target)):
            return await _send(access, current, target, subject)
        raise
    return head


async def _with_current_workflows(access: ProjectAccess, head: str, target: Target) -> str | None:
    """GitHub also refuses a branch that is merely behind the base on its workflow files."""
    if await access.mirror.is_ancestor(target.base_tip, head):
        return None
    if any(path.startswith(WORKFLOWS) for path in await access.mirror.changed_paths(target.base_tip, head)):
        return None
    return await _merged(access, head, target.base_tip, "Merge the base")


async def _send_signed(access: ProjectAccess, head: str, target: Target, subject: str) -> str:
    """One commit with the same files. They travel by git to a ref that no branch rule covers."""
    parents = [target.tip] if target.tip else []
    fork = await access.merge_base(head, target.base_tip)
    if fork and not (target.tip and await access.mirror.is_ancestor(fork, target.tip)):
        parents.append(fork)
    elif target.tip and await _same_files(access, head, target.tip):
        return target.tip
    staging = f"refs/hostler/staging/{head}"
    await access.mirror.push(await access.remote(), head, staging)
    tree = await access.mirror.git("rev-parse", f"{head}^{{tree}}")
    signed = await branches.signed_commit(access.repo, tree, parents, subject)
    await branches.move(access.repo, target.branch, signed, exists=target.tip is not None)
    with suppress(GitHubError):
        await branches.delete(access.repo, staging)
    await access.mirror.ensure(access.remote, signed)
    return signed


async def _same_files(access: ProjectAccess, a: str, b: str) -> bool:
    return (
        a == b
        or len(set((await access.mirror.git("rev-parse", f"{a}^{{tree}}", f"{b}^{{tree}}")).split())) == 1
    )


async def _merged(access: ProjectAccess, ours: str, theirs: str, message: str) -> str | None:
    """A merge commit, if git can make one unaided."""
    try:
        tree = await access.mirror.git("merge-tree", "--write-tree", ours, theirs)
    except GitError:
        return None
    name, email = (await access.frontier.github.app()).author
    identity = ("-c", f"user.name={name}", "-c", f"user.email={email}")
    return await access.mirror.git(*identity, "commit-tree", tree, "-p", ours, "-p", theirs, "-m", message)
