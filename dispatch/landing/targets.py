"""Which branch a Landing should go into: the Project's base, or the branch of its plan."""

from dispatch.landing.access import ProjectAccess
from dispatch.landing.model import Landing
from dispatch.settings import ProjectSettings
from frontier.rules.issue_status import IssueStatus


def target_of(access: ProjectAccess, issue: IssueStatus | None, settings: ProjectSettings) -> str:
    return issue.joins.branch if issue and issue.joins else settings.base_or(access.project.default_branch)


def must_move(landing: Landing, issue: IssueStatus | None, target: str) -> bool:
    """Whether the work's target has changed. Where a person has pointed it, it stays.

    It also stays while the Issue waits, since the new target may lack the code that it builds on.
    """
    if not (issue and issue.approval) or issue.held or landing.plan:
        return False
    if issue.veto and issue.veto.code == "plan_stopped":
        return False
    # With no record of the work, only a plan's new branch is known to be a change.
    aimed_at = landing.work.base_branch if landing.work else issue.joins and landing.base
    return (landing.moving_to or aimed_at or target) != target
