"""The pre-selection check, under the settings that the repository has at that moment."""

from collections.abc import Callable

from dispatch.projects.repository_files import RepositoryFiles
from dispatch.runs.branches import RunBranchChooser
from frontier.github.budget import Urgency
from frontier.reports import Brief
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Briefs:
    def __init__(self, frontier: Frontier, files: RepositoryFiles, branches: RunBranchChooser) -> None:
        self._frontier = frontier
        self._files = files
        self._branches = branches

    async def read(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> Brief:
        """Raises GitHubError."""
        brief = await self._frontier.check(ref, outranks)
        if brief.settings_blob != self._files.of(ref.project).blob:
            await self._files.refresh(ref.project, Urgency.PICK)
        return brief

    def is_current(self, ref: Ref, brief: Brief) -> bool:
        """False when the settings have come to name other branches than those that it read."""
        return brief.branches == self._branches.of(ref)
