"""What has been spent over the last 24 hours, against the daily budgets."""

from collections import defaultdict
from collections.abc import Callable
from math import inf

from dispatch.notifier import Notifier
from dispatch.settings import Settings
from dispatch.signals import PassTrigger
from dispatch.store.database import Database
from dispatch.store.ledger import charge, spent_since
from dispatch.store.records import Run
from frontier.clock import Clock
from frontier.rules.issue_status import EndedBy, Private, Why
from frontier.wording import dollars

DAY = 86400


class Spend:
    """A Run's cost counts as it grows, and until a day after the Run has ended."""

    def __init__(
        self,
        db: Database,
        settings: Callable[[], Settings],
        clock: Clock,
        trigger: PassTrigger,
        notifier: Notifier,
    ) -> None:
        self._db = db
        self._settings = settings
        self._clock = clock
        self._trigger = trigger
        self._notifier = notifier
        self._live: dict[str, tuple[int, float]] = {}
        """By Run: its Project's id, and its cost so far."""
        self._charged: defaultdict[int | None, float] = defaultdict(float)
        """The ledger's totals for the last day, by Project id and under None for all."""
        self._valid_from, self._valid_until = inf, inf
        """The span in which those totals hold. Outside it they are read again, so the clock may jump."""

    def count(self, run: Run) -> None:
        """Take in a Run's cost so far. Once the Run has ended, that goes into the ledger."""
        was_spent = self.hold(None) or self.hold(run.project)
        if run.ended is None:
            self._live[run.id] = self._db.projects.id_of(run.project), run.cost_usd
        else:
            self._live.pop(run.id, None)
            self.charge(run, run.cost_usd)
        if not was_spent and (why := self.hold(None) or self.hold(run.project)):
            self._notifier.notify(why.full)

    def charge(self, run: Run, usd: float) -> None:
        charge(self._db, run, usd, now := self._clock.now())
        if usd:
            self._add(run.project, usd, now)

    def today(self, project: str | None = None) -> float:
        """For one Project, or for all."""
        if not self._valid_from <= (now := self._clock.now()) < self._valid_until:
            self._charged, self._valid_from, self._valid_until = defaultdict(float), now, inf
            for total in spent_since(self._db, now - DAY):
                self._add(*total)
        key = None if project is None else self._db.projects.id_of(project)
        live = sum(cost for spender, cost in self._live.values() if key in (None, spender))
        return round(self._charged[key] + live, 9)

    def left(self, project: str) -> float:
        budgets = {scope: self._budget(scope) for scope in (None, project)}
        return min(budget - self.today(scope) for scope, budget in budgets.items() if budget)

    def hold(self, project: str | None) -> Why | None:
        budget = self._budget(project)
        if budget is None or (spent := self.today(project)) < budget:
            return None
        if self._valid_until < inf:
            self._trigger.at("budget", self._valid_until)
        whose = f"the daily budget of {project}" if project else "the daily budget"
        remedy = "wait, or raise daily_budget_usd"
        full = f"{whose} is spent ({dollars(spent)} of {dollars(budget)}); {remedy}"
        if project:
            return Why("daily_budget", full, EndedBy.OPERATOR)
        return Why("daily_budget", f"{whose} is spent; {remedy}", EndedBy.OPERATOR, Private(full))

    def _budget(self, project: str | None) -> float | None:
        settings = self._settings()
        return settings.project(project).daily_budget_usd if project else settings.daily_budget_usd

    def _add(self, project: str, usd: float, at: float) -> None:
        for key in (None, self._db.projects.id_of(project)):
            self._charged[key] += usd
        self._valid_until = min(self._valid_until, at + DAY)
