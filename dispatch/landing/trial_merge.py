"""Merges a Landing's target into its branch in the mirror alone, to have a commit for `verify`."""

from typing import NamedTuple

from dispatch.landing.access import ProjectAccess
from dispatch.landing.model import Landing
from dispatch.runner.git import commits
from dispatch.runner.git.commits import CommitWriter
from dispatch.runner.git.messages import merge_subject
from dispatch.settings import ProjectSettings


class TrialMerge(NamedTuple):
    commit: str
    """The head itself, if that holds the target already or conflicts with it."""
    conflicts: tuple[str, ...] = ()


async def trial_merge(
    access: ProjectAccess, landing: Landing, settings: ProjectSettings, head: str, target: str
) -> TrialMerge:
    mirror = access.mirror
    await mirror.ensure(access.remote, head, target)
    if await commits.merge_base(mirror, head, target) == target:
        return TrialMerge(head)
    tree, conflicts = await commits.merge(mirror, head, target)
    if conflicts:
        return TrialMerge(head, tuple(conflicts))
    writer = CommitWriter(mirror, (await access.frontier.github.app()).author, sign_off=settings.sign_off)
    subject = merge_subject(landing.base or "", landing.branch)
    return TrialMerge(await writer.commit(tree, [head, target], subject))
