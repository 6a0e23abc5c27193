"""Plans as people see them: how far each is, and what it has cost."""

from dataclasses import dataclass, replace

from dispatch.plans.progress import PlanProgress, PlanProgressReader
from dispatch.views.visibility import Visibility
from frontier.plan_survey import likely_objection
from frontier.rules.issue import Issue
from frontier.rules.issue_status import State
from frontier.rules.refs import Ref
from frontier.service import Frontier

__all__ = ["PlanView", "PlanViews"]


@dataclass(frozen=True, slots=True)
class PlanView:
    progress: PlanProgress
    """Of the children that the viewer may see."""
    hidden: int
    """How many others there are."""
    verbs: list[str]
    """Which of `all` and `together` would change something."""


class PlanViews:
    def __init__(self, frontier: Frontier, reader: PlanProgressReader) -> None:
        self._frontier = frontier
        self._reader = reader

    def under_way(self, visibility: Visibility) -> list[Ref]:
        """The approved plans that are not part of another."""
        plans = {
            issue.ref: issue.parent
            for project in visibility.among(self._frontier.projects())
            for issue in self._frontier.issue_statuses(project)
            if issue.children and issue.approval
        }
        return sorted(ref for ref, parent in plans.items() if parent not in plans)

    def of(self, ref: Ref, visibility: Visibility) -> PlanView | None:
        """None for an Issue with no children."""
        if not self._frontier.plans.tree.children(ref):
            return None
        whole = self._reader.of(ref)
        seen = tuple(child for child in whole.children if visibility.sees(child.ref.project))
        unseen_usd = sum(child.cost_usd for child in whole.children if not visibility.sees(child.ref.project))
        progress = replace(whole, children=seen, cost_usd=whole.cost_usd - unseen_usd)
        return PlanView(progress, len(whole.children) - len(seen), self._verbs(progress))

    def _verbs(self, plan: PlanProgress) -> list[str]:
        known, issue = self._frontier.graph.known, self._frontier.issue_status(plan.ref)
        left = [known.issues[each.ref] for each in plan.children if each.ref.project in known.watched]
        left = [child for child in left if child.open]
        if not (left and plan.ref in known.issues and known.issues[plan.ref].open):
            return []
        if not (issue and issue.approval):
            approves, may_join = True, True
        else:
            approves = any(_would_be_approved(child) for child in left)
            may_join = not plan.branch and issue.state is State.BLOCKED  # and not worked on by an agent
        has_own_children = any(child.ref.project == plan.ref.project for child in left)
        return ["all"] * approves + ["together"] * (may_join and has_own_children)


def _would_be_approved(child: Issue) -> bool:
    """As far as the cache can tell. The control reads each child afresh, and names those it passes over."""
    return not ((child.details and child.details.ledger.approval) or likely_objection(child))
