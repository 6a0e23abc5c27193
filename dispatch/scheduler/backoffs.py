"""Projects, Credentials and Machines that are left alone for a while after a fault."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from dispatch.core import Core
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.notify import notify
from dispatch.wording import moment
from frontier.rules.issue_status import Why

FIRST_DELAY = 60
LONGEST_DELAY = 1800


def next_delay(previous: float | None) -> float:
    return min(previous * 2, LONGEST_DELAY) if previous else FIRST_DELAY


@dataclass(frozen=True)
class Backoff:
    code: str
    reason: str
    delay: float
    until: float
    every_lane: bool


class Backoffs:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._all = {
            Scope(*name.split(" ", 1)): Backoff(**value)  # type: ignore[arg-type]
            for name, value in core.facts("backoff").items()
        }
        for scope, backoff in self._all.items():
            core.rearm_at(scope, backoff.until)

    def impose(self, scope: Scope, why: Why, *, every_lane: bool) -> None:
        if self.current(scope):
            return  # Runs that were already in flight say nothing new
        earlier = self._all.get(scope)
        delay = next_delay(earlier.delay if earlier else None)
        self._put(scope, Backoff(why.code, why.text, delay, self._core.now() + delay, every_lane))
        if not earlier:
            notify(self._core, f"{scope} is held: {why.text}")

    def lift(self, scope: Scope | None = None) -> None:
        """Try again now, because something that may be the cure has happened."""
        for held in self.holds():
            if scope in (None, held):
                self._put(held, replace(self._all[held], until=self._core.now()))

    def clear(self, scopes: Iterable[Scope]) -> None:
        """A Run has gone well there."""
        for scope in scopes:
            if scope in self._all and not self.current(scope):
                del self._all[scope]
                self._core.forget("backoff", str(scope))

    def current(self, scope: Scope) -> Backoff | None:
        backoff = self._all.get(scope)
        return backoff if backoff and backoff.until > self._core.now() else None

    def holds(self) -> dict[Scope, Why]:
        return {
            scope: Why(backoff.code, f"{scope} is held until {moment(backoff.until)}: {backoff.reason}")
            for scope in self._all
            if (backoff := self.current(scope))
        }

    def _put(self, scope: Scope, backoff: Backoff) -> None:
        self._all[scope] = backoff
        self._core.remember("backoff", str(scope), asdict(backoff))
        self._core.rearm_at(scope, backoff.until)
