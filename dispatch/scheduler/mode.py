"""Whether the fleet lane is open: Auto-dispatch, Suspend and the manual pass."""

from typing import Literal

from dispatch.core import Core
from frontier.rules.issue_status import Why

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
    def __init__(self, core: Core) -> None:
        self._core = core
        self.suspended = core.knows("fleet", "suspended")
        self.manual_pass = False
        self.scans = 0
        """Sweeps in progress that a person asked for. A manual pass outlasts them."""
        self.stopping = False

    @property
    def auto(self) -> bool:
        return self._core.settings.fleet.auto_dispatch

    def suspend(self, suspended: bool) -> None:
        if suspended:
            self._core.remember("fleet", "suspended")
            self.manual_pass = False
        else:
            self._core.forget("fleet", "suspended")
        self.suspended = suspended
        self._core.rearm()

    def fleet_hold(self) -> Why | None:
        if self.suspended:
            return Why("suspended", "the fleet is suspended (hostler fleet resume)")
        if not (self.auto or self.manual_pass):
            return Why("auto_off", "Auto-dispatch is off (hostler fleet scan, or hostler fleet auto on)")
        return None
