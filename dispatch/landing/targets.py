"""Which branch a Landing should go into: the Project's base, or the branch of its plan."""

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingHandle
from dispatch.landing.model import LandingPhase
from dispatch.settings import ProjectSettings
from frontier.rules.issue_status import IssueStatus


def target_of(access: ProjectAccess, issue: IssueStatus | None, settings: ProjectSettings) -> str:
    return issue.joins.branch if issue and issue.joins else settings.base_or(access.project.default_branch)


def follow_the_target(
    access: ProjectAccess, handle: LandingHandle, issue: IssueStatus | None, settings: ProjectSettings
) -> None:
    """Have the work moved if its target has changed. Where a person has pointed it, it stays."""
    landing = handle.landing
    if not (issue and issue.approval) or issue.plan_unknown or landing.plan:
        return
    # With no record of the work, only a plan's new branch is known to be a change.
    aimed_at = landing.work.base_branch if landing.work else issue.joins and landing.base
    target = target_of(access, issue, settings)
    if (landing.moving_to or aimed_at or target) != target:
        is_repairing = landing.phase is LandingPhase.REPAIRING
        handle.update(moving_to=target, phase=landing.phase if is_repairing else LandingPhase.DELIVERING)
