"""Putting work on the Task's branch, over nobody's commits."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.model import Landing
from dispatch.runner.git import commits
from dispatch.runner.git.commits import CommitWriter, contains, same_files, tree_of
from dispatch.runner.git.inspection import WORKFLOWS
from dispatch.runner.git.lineage import Footing
from dispatch.runner.git.messages import merge_subject, signed_off
from dispatch.runner.git.mirror import PushRefused
from dispatch.settings import ProjectSettings
from frontier.github import branches
from frontier.github.errors import GitHubError

STAGING = "refs/hostler/staging"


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


async def footing(
    access: ProjectAccess, landing: Landing, settings: ProjectSettings, tip: str | None, base_tip: str
) -> Footing:
    return Footing(
        branch=landing.branch,
        pushed=tip,
        base_branch=landing.base or "",
        base=base_tip,
        merge=(),
        author=(await access.frontier.github.app()).author,
        sign_off=settings.sign_off,
        number=landing.ref.number,
        commit_message=landing.work.title if landing.work else "",
    )


async def is_rewritten(access: ProjectAccess, landing: Landing, tip: str) -> bool:
    """Whether someone has dropped delivered commits from the branch, which a merge would bring back."""
    if not landing.delivered or landing.delivered == tip:
        return False
    await access.mirror.ensure(access.remote, tip)
    lost = await access.mirror.missing(landing.delivered)
    return bool(lost) or not await access.mirror.is_ancestor(landing.delivered, tip)


async def push(access: ProjectAccess, work: str, place: Footing, *, signed: bool) -> Pushed:
    """Can be repeated. Raises Conflict or PushRefused."""
    mirror, head, tip = access.mirror, work, place.pushed
    target = Target(place.branch, tip, place.base, signed)
    if tip and not await contains(mirror, tip, head):
        if await contains(mirror, head, tip) or await _is_signed_copy(access, tip, head, place.base):
            return Pushed(tip, await same_files(mirror, work, tip))
        if not (merged := await _merged(access, place, head, tip, f"origin/{place.branch}")):
            raise Conflict
        head = merged
    try:
        head = head if head == tip else await send(access, head, target)
    except PushRefused as refusal:
        if refusal.code != "workflows" or not (current := await _with_current_workflows(access, head, place)):
            raise
        head = await send(access, current, target)
    return Pushed(head, await same_files(mirror, work, head))


async def send(access: ProjectAccess, head: str, target: Target) -> str:
    """Fast-forward the branch to `head`, or to a signed copy of it. Returns the new tip."""
    if not target.signed:
        try:
            await access.mirror.push(await access.remote(), head, target.branch)
        except PushRefused as refusal:
            if refusal.code != "unsigned":
                raise
        else:
            return head
    return await _send_signed(access, head, target)


async def _is_signed_copy(access: ProjectAccess, tip: str, head: str, base_tip: str) -> bool:
    mirror = access.mirror
    if not await same_files(mirror, head, tip):
        return False
    return await commits.merge_base(mirror, head, base_tip) == await commits.merge_base(mirror, tip, base_tip)


async def _with_current_workflows(access: ProjectAccess, head: str, place: Footing) -> str | None:
    """GitHub also refuses a branch that is merely behind its target on its workflow files."""
    if await contains(access.mirror, place.base, head):
        return None
    if any(path.startswith(WORKFLOWS) for path in await access.mirror.changed_paths(place.base, head)):
        return None
    return await _merged(access, place, head, place.base, place.base_branch)


async def _send_signed(access: ProjectAccess, head: str, target: Target) -> str:
    async with _signed(access, head, target) as signed:
        await branches.move(access.repo, target.branch, signed, exists=target.tip is not None)
    await access.mirror.ensure(access.remote, signed)
    return signed


async def signed_in_the_mirror(access: ProjectAccess, head: str, target: Target) -> str:
    """A signed copy of `head` for git to push, since GitHub's API cannot force a branch with a lease."""
    async with _signed(access, head, target) as signed:
        await branches.plant(access.repo, staging := f"{STAGING}/{signed}", signed)
        await access.mirror.ensure(access.remote, signed)
        with suppress(GitHubError):
            await branches.delete(access.repo, staging)
    return signed


@asynccontextmanager
async def _signed(access: ProjectAccess, head: str, target: Target) -> AsyncIterator[str]:
    """GitHub makes each new commit again, and signs it. The files travel by git to a ref under no rule."""
    mirror, staging = access.mirror, f"{STAGING}/{head}"
    await mirror.push(await access.remote(), head, staging)
    known = filter(None, (target.tip, target.base_tip))
    listed = await mirror.git("rev-list", "--reverse", "--topo-order", "--parents", head, "--not", *known)
    copies: dict[str, str] = {}
    for sha, *parents in map(str.split, listed.splitlines()):
        copies[sha] = await _signed_copy(access, sha, [copies.get(parent, parent) for parent in parents])
    yield copies.get(head, head)
    with suppress(GitHubError):
        await branches.delete(access.repo, staging)


async def _signed_copy(access: ProjectAccess, sha: str, parents: list[str]) -> str:
    message = (await access.mirror.git("log", "-1", "--format=%B", sha)).strip()
    tree, ours = await tree_of(access.mirror, sha), (await access.frontier.github.app()).author
    copy = await branches.signed_commit(access.repo, tree, parents, message)
    if copy.author != ours and message.endswith(signed_off(ours)):
        # GitHub chooses a signed commit's author, and a sign-off counts only if it names the same one.
        message = message.removesuffix(signed_off(ours)) + signed_off(copy.author)
        copy = await branches.signed_commit(access.repo, tree, parents, message)
    return copy.sha


async def _merged(access: ProjectAccess, place: Footing, ours: str, theirs: str, named: str) -> str | None:
    """A merge commit, if git can make one unaided."""
    tree, conflicts = await commits.merge(access.mirror, ours, theirs)
    if conflicts:
        return None
    writer = CommitWriter(access.mirror, place.author, sign_off=place.sign_off)
    return await writer.commit(tree, [ours, theirs], merge_subject(named, place.branch))
