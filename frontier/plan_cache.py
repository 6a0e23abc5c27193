"""Reading and changing plans, for the `dispatch` package."""

import functools
from collections.abc import Collection

from frontier.cache import IssueCache
from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.plan_survey import STRANGERS_TEXT, Descendant, PlanSurvey
from frontier.publish.comments import CommentPublisher
from frontier.reader import Reader
from frontier.rules.critical_path import chain_behind
from frontier.rules.issue import Issue
from frontier.rules.issue_status import Together
from frontier.rules.plans import PlanTree
from frontier.rules.refs import Ref


class PlanCache:
    def __init__(
        self, cache: IssueCache, reader: Reader, publisher: CommentPublisher, survey: PlanSurvey, clock: Clock
    ) -> None:
        self._cache = cache
        self._reader = reader
        self._publisher = publisher
        self._clock = clock
        self.survey = survey.run
        known = cache.graph.known
        self.tree = PlanTree(known.issues.get, known.named_children, known.watched)

    def inside(self, together: Together) -> list[Issue]:
        """The open descendants whose work is on the plan's branch, sub-plans after their children."""
        below = self.tree.descendants(together.plan)[::-1]
        return [issue for issue in below if issue.open and self.tree.is_in(issue.ref, together)]

    def chain_behind(self, child: Ref, together: Together) -> int:
        """How many of the plan's other children must run after it, one after another."""
        graph = self._cache.graph

        @functools.cache
        def waiters(ref: Ref) -> list[Ref]:
            statuses = filter(None, map(self._cache.issue_status, graph.resting_on(ref)))
            return [each.ref for each in statuses if each.joins == together and ref in each.waits_for]

        return chain_behind(child, waiters, lambda ref: not self.tree.children(ref))

    async def approve(
        self, plan: Ref, descendants: Collection[Descendant], by: str, at: float | None, branch: str | None
    ) -> None:
        """Approve a surveyed plan and these descendants in one step, so that none starts before the rest.

        Each is approved as its text stood at `at`. Unless `branch` is None, it is given to `set_branch`.
        """
        now = self._clock.now() if at is None else at
        named_parents = {plan: None} | {each.ref: each.named_parent for each in descendants}
        for ref, named_parent in named_parents.items():
            if details := self._cache.details(ref):
                if not details.ledger.approval:
                    details.ledger.grant(by, now, as_of=at)
                if named_parent and details.ledger.vouched:
                    details.named_parent = named_parent
                if ref == plan and branch is not None:
                    details.plan_branch = branch
        await self._reader.complete(self._cache.commit(named_parents, urgent=True), Urgency.PICK)

    def unapproved(self, descendants: Collection[Descendant]) -> list[Descendant]:
        """Those that `approve` left out, or refused since a stranger had changed them meanwhile."""
        return [
            each._replace(objection=each.objection or STRANGERS_TEXT)
            for each in descendants
            if not ((status := self._cache.issue_status(each.ref)) and status.approval)
        ]

    def set_branch(self, plan: Ref, branch: str) -> None:
        """Have a plan land together on this branch. With an empty name, its children land on their own."""
        if (details := self._cache.details(plan)) and details.plan_branch != branch:
            details.plan_branch = branch
            self._cache.commit([plan], urgent=True)

    def set_merged_into(self, child: Ref, branch: str) -> None:
        if (details := self._cache.details(child)) and details.merged_into != branch:
            details.merged_into = branch
            self._cache.commit([child], urgent=True)

    def shows_children(self, plan: Ref) -> bool:
        return self._publisher.has_children(plan)

    def show_children(self, plan: Ref, table: str) -> None:
        self._publisher.set_children(plan, table)
