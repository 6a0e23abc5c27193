"""Chooses which child of a plan merges next, and whose conflict is repaired next."""

from collections import defaultdict
from collections.abc import Callable

from dispatch.landing.access import ProjectAccess
from dispatch.landing.cache import LandingCache
from dispatch.landing.judge.plans import (
    CONFLICT_TURN,
    PLAN_RED,
    STAYS_RED,
    TURN,
    has_the_turn,
    is_resolving,
    turn_of,
)
from dispatch.landing.judge.verifying import may_have_verify
from dispatch.landing.model import Landing, LandingPhase
from dispatch.landing.speculation import Speculator
from dispatch.settings import Settings
from frontier.background import Coalescer
from frontier.rules.issue_status import Together
from frontier.rules.refs import Ref


class MergeTurns:
    def __init__(
        self,
        cache: LandingCache,
        looks: Coalescer[Ref],
        speculator: Speculator,
        settings: Callable[[], Settings],
    ) -> None:
        self._cache = cache
        self._looks = looks
        self._speculator = speculator
        self._settings = settings

    def pass_on(self, access: ProjectAccess, looked_at: Ref) -> None:
        """In each plan, look at the next child if its turn has come, or else have it verified early."""
        landings, settings = self._cache.of(looked_at.project), self._settings().project(looked_at.project)
        if (plan := self._cache.live(looked_at)) and plan.plan:
            for each in landings:
                is_news = plan.has_reason(*STAYS_RED) or each.base_tip != plan.head
                if each.base == plan.branch and each.has_reason(PLAN_RED) and is_news:
                    self._looks.poke(each.ref)
        for together, line in _lines(access, landings, CONFLICT_TURN.code).items():
            child = self._next(access, together, line)
            if may_resolve(access, child.ref, together, landings):
                self._offer(child, line, looked_at)
        for together, line in _lines(access, landings, TURN).items():
            child = self._next(access, together, line)
            ahead = next((each for each in landings if has_the_turn(each, together)), None)
            if not turn_of(child.ref, together, landings):
                self._offer(child, line, looked_at)
            elif ahead and child.ref not in self._speculator and may_have_verify(child, settings):
                self._speculator.start(access, child, ahead)

    def _offer(self, child: Landing, line: list[Landing], looked_at: Ref) -> None:
        # One that is being looked at may have been given the turn, and passes it on when it is done.
        if not any(self._looks.is_busy(each.ref) for each in line if each.ref != looked_at):
            self._looks.poke(child.ref)

    def _next(self, access: ProjectAccess, together: Together, line: list[Landing]) -> Landing:
        """One whose `verify` has begun keeps its place. Then the most waited for, then the earliest."""
        plans = access.frontier.plans
        return max(
            line,
            key=lambda child: (
                child.ref in self._speculator,
                plans.chain_behind(child.ref, together),
                len(access.frontier.dependents(child.ref)),
                -child.since,
            ),
        )


def may_resolve(access: ProjectAccess, child: Ref, together: Together, landings: list[Landing]) -> bool:
    """Whether it is a child's turn to have a conflict with its siblings repaired."""
    ahead = (each.ref for each in landings if each.ref != child and is_resolving(each, together))
    # One whose Issue waits is passed over, since it may wait for this very child.
    return not any(issue and not issue.work_held for issue in map(access.frontier.issue_status, ahead))


def _lines(access: ProjectAccess, landings: list[Landing], turn: str) -> dict[Together, list[Landing]]:
    """The children that wait for nothing but their turn."""
    lines = defaultdict(list)
    for child in landings:
        if child.phase is LandingPhase.OPEN and child.has_reason(turn) and not child.trouble:
            issue = access.frontier.issue_status(child.ref)
            if issue and issue.joins:
                lines[issue.joins].append(child)
    return lines
