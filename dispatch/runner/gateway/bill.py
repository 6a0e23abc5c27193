"""What an agent has spent on one prompt: as the gateway metered it, or else as its program reports."""

from collections.abc import Callable


class Bill:
    def __init__(self, budget_usd: float, on_change: Callable[[float], None]) -> None:
        self.budget_usd = budget_usd
        self.cost_usd = 0.0
        self.has_unmetered_calls = False
        """Some were in a protocol that the gateway does not know."""
        self._on_change = on_change
        self._metered: float | None = None
        self._reported = 0.0

    @property
    def is_metered(self) -> bool:
        """Whether the gateway knows the whole cost, so that the program's report does not count."""
        return self._metered is not None and not self.has_unmetered_calls

    def charge(self, usd: float) -> None:
        self._metered = (self._metered or 0) + usd
        self._add_up()

    def report(self, total_usd: float) -> None:
        self._reported = total_usd
        self._add_up()

    def _add_up(self) -> None:
        # Not their sum, since a report covers the metered calls too.
        cost = round(max(self._metered or 0, 0 if self.is_metered else self._reported), 6)
        if cost != self.cost_usd:
            self.cost_usd = cost
            self._on_change(cost)
