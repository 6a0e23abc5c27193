"""What has been spent over the last 24 hours, against the daily budgets."""

from collections import defaultdict, deque

from dispatch.core import Core
from dispatch.scheduler.notify import notify
from dispatch.store.queries import costs_since
from dispatch.store.records import Run
from frontier.rules.issue_status import Why
from frontier.wording import dollars

DAY = 86400


class Spend:
    """A Run's cost counts as it grows, and until a day after the Run has ended."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._live: dict[str, float] = {}
        self._ended: deque[tuple[float, str, float]] = deque()
        self._totals: defaultdict[str | None, float] = defaultdict(float)
        for ended, project, cost in costs_since(core.db, core.now() - DAY):
            self._ended.append((ended, project, cost))
            self._add(project, cost)

    def count(self, run: Run) -> None:
        was_spent = self.hold(None) or self.hold(run.project)
        self._add(run.project, run.cost_usd - self._live.pop(run.id, 0))
        if run.ended is None:
            self._live[run.id] = run.cost_usd
        elif run.cost_usd:
            self._ended.append((run.ended, run.project, run.cost_usd))
        if not was_spent and (why := self.hold(None) or self.hold(run.project)):
            notify(self._core, why.text)

    def add_late(self, project: str, cost: float) -> None:
        """What a Run turns out to have spent after it was given up."""
        self._ended.append((self._core.now(), project, cost))
        self._add(project, cost)

    def today(self, project: str | None = None) -> float:
        """For one Project, or for all."""
        horizon = self._core.now() - DAY
        while self._ended and self._ended[0][0] <= horizon:
            _, spender, cost = self._ended.popleft()
            self._add(spender, -cost)
        return self._totals.get(project, 0)

    def left(self, project: str) -> float:
        budgets = {scope: self._budget(scope) for scope in (None, project)}
        return min(budget - self.today(scope) for scope, budget in budgets.items() if budget)

    def hold(self, project: str | None) -> Why | None:
        budget = self._budget(project)
        if budget is None or (spent := self.today(project)) < budget:
            return None
        if self._ended:
            self._core.rearm_at("budget", self._ended[0][0] + DAY)
        whose = f"the daily budget of {project}" if project else "the daily budget"
        return Why(
            "daily_budget",
            f"{whose} is spent ({dollars(spent)} of {dollars(budget)}); wait, or raise daily_budget_usd",
        )

    def _budget(self, project: str | None) -> float | None:
        settings = self._core.settings
        return settings.project(project).daily_budget_usd if project else settings.daily_budget_usd

    def _add(self, project: str, cost: float) -> None:
        for scope in (None, project):
            self._totals[scope] = round(self._totals[scope] + cost, 9)
