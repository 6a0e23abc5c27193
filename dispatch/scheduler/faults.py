"""What one Run's ending means for the rest of the fleet."""

import structlog

from dispatch.failures import FAILURES
from dispatch.queue.model import Lane
from dispatch.runner.spec import Failure, FailureCode
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Attempt, Breaker, Scope, Trip
from dispatch.scheduler.mode import Mode
from dispatch.store.records import Run
from dispatch.wording import headline
from frontier.rules.issue_status import Why

log = structlog.get_logger()


def _scopes(run: Run) -> dict[str, Scope]:
    """All that a Run depends on, by kind."""
    scopes = Scope("project", run.project), Scope("credential", run.credential), Scope("machine", run.machine)
    return {scope.kind: scope for scope in (*scopes, Scope("fleet"))}


class Faults:
    def __init__(self, mode: Mode, backoffs: Backoffs) -> None:
        self._mode = mode
        self._backoffs = backoffs
        self._breaker = Breaker()

    def succeeded(self, run: Run) -> None:
        if run.lane == Lane.FLEET:
            self._breaker.succeeded()
        self._backoffs.clear(_scopes(run).values())

    def is_known(self, run: Run, code: FailureCode) -> bool:
        """Whether the fleet is already backing off from this fault, so that the Issue is not to blame."""
        backoffs = filter(None, map(self._backoffs.current, _scopes(run).values()))
        policy = FAILURES[code]
        return (policy.refundable or not policy.costs_attempt) and any(each.code == code for each in backoffs)

    def failed(self, run: Run, failure: Failure, *, charged: bool) -> Trip | None:
        policy, scopes = FAILURES[failure.code], _scopes(run)
        why = Why(failure.code, headline(failure.message))
        if policy.holds:
            self._backoffs.impose(scopes[policy.holds], why, every_lane=True)
        if not policy.suspect or run.lane != Lane.FLEET or self.is_known(run, failure.code):
            return None
        suspects = (scopes[policy.suspect], *scopes.values())
        trip = self._breaker.failed(Attempt(run.ref, failure.code, suspects, charged and policy.refundable))
        if trip:
            log.warning("circuit breaker tripped", code=trip.code, backs_off=str(trip.back_off or "nothing"))
            self._mode.manual_pass = False
            if trip.back_off and self._mode.auto:
                reason = f"attempt after attempt failed with {why.code} ({why.text})"
                self._backoffs.impose(trip.back_off, Why(why.code, reason), every_lane=False)
        return trip
