"""Whether the fleet lane is open: Auto-dispatch, Suspend and the manual pass."""

from collections.abc import Callable
from typing import Literal

from dispatch.settings import Settings
from dispatch.signals import PassTrigger
from dispatch.store.facts import FactStore
from frontier.rules.issue_status import EndedBy, Why

FleetState = Literal["suspending", "running", "idle", "paced", "watching"]


def fleet_state(*, auto: bool, suspended: bool, runs: int, fleet_runs: int, only_paced: bool) -> FleetState:
    if suspended and fleet_runs:
        return "suspending"
    if runs:
        return "running"
    if suspended or not auto:
        return "idle"
    return "paced" if only_paced else "watching"


class Mode:
    def __init__(self, facts: FactStore, settings: Callable[[], Settings], trigger: PassTrigger) -> None:
        self._facts = facts
        self._settings = settings
        self._trigger = trigger
        self.suspended = facts.has("fleet", "suspended")
        self.manual_pass = False
        self.scans = 0
        """Sweeps in progress that a person asked for. A manual pass outlasts them."""
        self.stopping = False

    @property
    def auto(self) -> bool:
        return self._settings().fleet.auto_dispatch

    def suspend(self, suspended: bool) -> None:
        if suspended:
            self._facts.put("fleet", "suspended")
            self.manual_pass = False
        else:
            self._facts.delete("fleet", "suspended")
        self.suspended = suspended
        self._trigger.now()

    def fleet_hold(self) -> Why | None:
        if self.suspended:
            return Why("suspended", "the fleet is suspended", EndedBy.OPERATOR)
        if not (self.auto or self.manual_pass):
            return Why("auto_off", "Auto-dispatch is off", EndedBy.OPERATOR)
        return None
