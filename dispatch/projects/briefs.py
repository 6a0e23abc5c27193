"""The pre-selection check, under the settings that the repository has at that moment."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from dispatch.plans.service import Plans
from dispatch.projects.push_obstacles import PushObstacles, name_taken
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.runs.branches import RunBranchChooser
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError
from frontier.reports import Brief
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Briefs:
    def __init__(
        self,
        frontier: Frontier,
        files: RepositoryFiles,
        branches: RunBranchChooser,
        plans: Plans,
        account_of: Callable[[Ref], str],
        refused_pushes: Callable[[str], frozenset[int]],
    ) -> None:
        self._account_of = account_of
        self._plans = plans
        self._obstacles = PushObstacles(frontier.github, refused_pushes)
        self._frontier = frontier
        self._files = files
        self._branches = branches

    async def read(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> Brief:
        """Raises GitHubError, or a Refusal if the Issue must wait for its plan's branch."""
        while not (brief := await self._plans.admit(ref, await self._check(ref, outranks))):
            pass  # the plan's branch was made ready meanwhile
        # GitHub links a pull request to its Issue only when it goes into the default branch.
        delivered = (
            each
            if each.summary or each.ref.project != ref.project
            else replace(each, summary=self._account_of(each.ref))
            for each in brief.delivered
        )
        return replace(brief, delivered=tuple(delivered))

    async def _check(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> Brief:
        brief, obstacle = await asyncio.gather(self._frontier.check(ref, outranks), self._obstacle(ref))
        if brief.settings_blob != self._files.of(ref.project).blob:
            await self._files.refresh(ref.project, Urgency.PICK)
        if brief.taken_by:
            obstacle = name_taken(brief.branches.own, brief.taken_by)
        return brief if brief.has_open_pull else replace(brief, push_obstacle=obstacle)

    async def _obstacle(self, ref: Ref) -> str | None:
        names, project = self._branches.of(ref), self._frontier.projects().get(ref.project)
        if project is None:
            return None
        try:
            return await self._obstacles.of(ref, names.own, names.base or project.default_branch)
        except GitHubError:
            return None  # The check itself reports a GitHub that fails.

    def is_current(self, ref: Ref, brief: Brief) -> bool:
        """False when the settings have come to name other branches than those that it read."""
        return brief.branches == self._branches.of(ref)
