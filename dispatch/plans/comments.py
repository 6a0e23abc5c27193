"""Keeps the table in each approved plan's status comment current."""

from dispatch.plans.progress import PlanProgressReader
from dispatch.plans.table import children_table
from dispatch.runner.secrets import Secrets
from frontier.background import Background, Coalescer
from frontier.rules.refs import Ref
from frontier.service import Frontier

REST = 10
"""Seconds between two edits of one table. Each child changes it about five times."""


class PlanTables:
    def __init__(
        self, frontier: Frontier, progress: PlanProgressReader, secrets: Secrets, background: Background
    ) -> None:
        self._frontier = frontier
        self._progress = progress
        self._secrets = secrets
        self._background = background
        self._showing = Coalescer(background, "plan table", self._show)
        self._resting: dict[Ref, bool] = {}
        """The tables that were just shown, and whether each is outdated already."""

    def changed(self, ref: Ref) -> None:
        tree = self._frontier.plans.tree
        for plan in [*tree.parents(ref), *([ref] if tree.children(ref) else [])]:
            if plan in self._resting:
                self._resting[plan] = True
            else:
                self._showing.poke(plan)

    async def _show(self, plan: Ref) -> None:
        frontier, status = self._frontier, self._frontier.issue_status(plan)
        if not (status and (status.approval or frontier.plans.shows_children(plan))):
            return
        public = {name for name, project in frontier.projects().items() if not project.private}
        frontier.plans.show_children(
            plan, self._secrets.scrub(children_table(self._progress.of(plan), public))
        )
        self._resting[plan] = False
        self._background.later(("plan table", plan), REST, lambda: self._rested(plan))

    def _rested(self, plan: Ref) -> None:
        if self._resting.pop(plan):
            self._showing.poke(plan)
