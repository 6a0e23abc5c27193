"""What one Run's ending means for the rest of the fleet."""

import structlog

from dispatch.core import Core
from dispatch.queue.model import Lane
from dispatch.runner.spec import Failure
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import ALWAYS_CHARGED, Attempt, Breaker, Scope, Trip, scopes_of
from dispatch.scheduler.credentials import PARKING
from dispatch.scheduler.mode import Mode
from dispatch.store.records import Run
from dispatch.wording import headline
from frontier.rules.issue_status import Why

log = structlog.get_logger()


def culprit(run: Run, code: str) -> Scope | None:
    """What a failure proves to be at fault by itself, with no need for a second one."""
    return {
        "setup_failed": Scope("project", run.project),
        "harness_missing": Scope("credential", run.credential),
        "sandbox_unavailable": Scope("machine", run.machine),
        "disk_full": Scope("machine", run.machine),
    }.get(code)


class Faults:
    def __init__(self, core: Core, mode: Mode, backoffs: Backoffs) -> None:
        self._core = core
        self._mode = mode
        self._backoffs = backoffs
        self._breaker = Breaker()

    def succeeded(self, run: Run) -> None:
        if run.lane == Lane.FLEET:
            self._breaker.succeeded()
        self._backoffs.clear(scopes_of(Attempt(run.ref, "", run.credential, run.machine, False)))

    def is_known(self, run: Run, code: str) -> bool:
        """Whether the fleet is already backing off from this fault, so that the Issue is not to blame."""
        scopes = scopes_of(Attempt(run.ref, code, run.credential, run.machine, False))
        backoffs = filter(None, map(self._backoffs.current, scopes))
        return code not in ALWAYS_CHARGED and any(backoff.code == code for backoff in backoffs)

    def failed(self, run: Run, failure: Failure, *, charged: bool) -> Trip | None:
        why = Why(failure.code, headline(failure.message))
        if scope := culprit(run, failure.code):
            self._backoffs.impose(scope, why, every_lane=True)
        if scope or run.lane != Lane.FLEET or failure.code in PARKING or self.is_known(run, failure.code):
            return None
        trip = self._breaker.failed(Attempt(run.ref, failure.code, run.credential, run.machine, charged))
        if trip:
            log.warning("circuit breaker tripped", code=trip.code, backs_off=str(trip.back_off or "nothing"))
            self._mode.manual_pass = False
            if trip.back_off and self._mode.auto:
                reason = f"attempt after attempt failed with {why.code} ({why.text})"
                self._backoffs.impose(trip.back_off, Why(why.code, reason), every_lane=False)
        return trip
