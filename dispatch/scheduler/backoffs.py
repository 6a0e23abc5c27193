"""Projects, Credentials and Machines that are left alone for a while after a fault."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from dispatch.notifier import Notifier
from dispatch.scheduler.breaker import Scope
from dispatch.signals import PassTrigger
from dispatch.store.facts import FactStore
from dispatch.wording import moment
from frontier.clock import Clock
from frontier.rules.issue_status import Private, Why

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


def _why(scope: Scope, backoff: Backoff) -> Why:
    held = f"{scope} is held until {moment(backoff.until)}"
    if scope.kind == "project":
        return Why(backoff.code, f"{held}: {backoff.reason}")
    # A Machine or a Credential is held for what went wrong in some Project's Run.
    return Why(backoff.code, held, private=Private(f"{held}: {backoff.reason}"))


class Backoffs:
    def __init__(self, facts: FactStore, clock: Clock, trigger: PassTrigger, notifier: Notifier) -> None:
        self._facts = facts
        self._clock = clock
        self._trigger = trigger
        self._notifier = notifier
        self._all = {
            Scope(*name.split(" ", 1)): Backoff(**value)  # type: ignore[arg-type]
            for name, value in facts.all("backoff").items()
        }
        for scope, backoff in self._all.items():
            trigger.at(scope, backoff.until)

    def impose(self, scope: Scope, why: Why, *, every_lane: bool) -> None:
        if self.current(scope):
            return  # Runs that were already in flight say nothing new
        earlier = self._all.get(scope)
        delay = next_delay(earlier.delay if earlier else None)
        self._put(scope, Backoff(why.code, why.text, delay, self._clock.now() + delay, every_lane))
        self._trigger.now()
        if not earlier:
            self._notifier.notify(f"{scope} is held: {why.text}")

    def lift(self, scope: Scope | None = None) -> None:
        """Try again now, because something that may be the cure has happened."""
        for held in self.holds():
            if scope in (None, held):
                self._put(held, replace(self._all[held], until=self._clock.now()))

    def clear(self, scopes: Iterable[Scope]) -> None:
        """A Run has gone well there."""
        for scope in scopes:
            if scope in self._all and not self.current(scope):
                del self._all[scope]
                self._facts.delete("backoff", str(scope))

    def current(self, scope: Scope) -> Backoff | None:
        backoff = self._all.get(scope)
        return backoff if backoff and backoff.until > self._clock.now() else None

    def holds(self) -> dict[Scope, Why]:
        return {scope: _why(scope, backoff) for scope in self._all if (backoff := self.current(scope))}

    def _put(self, scope: Scope, backoff: Backoff) -> None:
        self._all[scope] = backoff
        self._facts.put("backoff", str(scope), asdict(backoff))
        self._trigger.at(scope, backoff.until)
