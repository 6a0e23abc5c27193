"""Which Credentials can serve, and the parking of those that cannot."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass

from dispatch.failures import FAILURES
from dispatch.notifier import Notifier
from dispatch.queue.model import CredentialRoom
from dispatch.runner.harness.failures import LEADS
from dispatch.runner.spec import Failure, FailureCode
from dispatch.scheduler.backoffs import next_delay
from dispatch.settings import Settings
from dispatch.signals import PassTrigger
from dispatch.store.facts import FactStore
from dispatch.wording import headline, moment
from frontier.clock import Clock
from frontier.rules.issue_status import EndedBy, Private, Why

LONGEST_BRIEF_PARKING = 300


@dataclass(frozen=True)
class Parked:
    code: FailureCode
    message: str
    fingerprint: str
    since: float
    until: float
    delay: float | None
    """None when `until` is a known reset. Otherwise `until` is when one Run probes it."""


class Credentials:
    def __init__(
        self,
        facts: FactStore,
        settings: Callable[[], Settings],
        clock: Clock,
        trigger: PassTrigger,
        notifier: Notifier,
    ) -> None:
        self._facts = facts
        self._settings = settings
        self._clock = clock
        self._trigger = trigger
        self._notifier = notifier
        self._parked = {name: Parked(**value) for name, value in facts.all("parked").items()}
        for name, parked in self._parked.items():
            trigger.at(("parked", name), parked.until)

    def fingerprint(self, name: str) -> str:
        """Changes with the key, and with where it is sent."""
        credential = self._settings().credentials.get(name)
        identity = credential and (
            credential.key(),
            credential.base_url,
            credential.harness,
            credential.command,
        )
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def park(self, name: str, failure: Failure, fingerprint: str, started: float) -> None:
        """`fingerprint` and `started` are those of the Run that failed."""
        now, earlier = self._clock.now(), self._parked.get(name)
        if fingerprint != self.fingerprint(name) or (earlier and started < earlier.since):
            return  # it speaks of a key that has been replaced, or of what is known already
        is_brief = FAILURES[failure.code].parks_briefly
        if failure.resets_at and failure.resets_at > now:
            delay, until = None, failure.resets_at
        else:
            delay = next_delay(earlier.delay if earlier else None)
            delay = min(delay, LONGEST_BRIEF_PARKING) if is_brief else delay
            until = now + delay
        parked = Parked(failure.code, headline(failure.message), fingerprint, now, until, delay)
        self._parked[name] = parked
        self._facts.put("parked", name, asdict(parked))
        self._trigger.at(("parked", name), until)
        if delay and not is_brief and (not earlier or FAILURES[earlier.code].parks_briefly):
            self._notifier.notify(_why(name, parked, now).full)

    def served(self, name: str, started: float) -> None:
        """The model has answered a Run that began at `started`."""
        if (parked := self._parked.get(name)) and started >= parked.since:
            self._unpark(name)

    def review(self) -> None:
        now = self._clock.now()
        for name, parked in list(self._parked.items()):
            if (parked.delay is None and parked.until <= now) or parked.fingerprint != self.fingerprint(name):
                self._unpark(name)

    def rooms(self) -> dict[str, CredentialRoom]:
        now = self._clock.now()
        return {
            name: CredentialRoom(credential.fallback, _why(name, parked, now), parked.until <= now)
            if (parked := self._parked.get(name))
            else CredentialRoom(credential.fallback)
            for name, credential in self._settings().credentials.items()
        }

    def _unpark(self, name: str) -> None:
        del self._parked[name]
        self._facts.delete("parked", name)
        self._trigger.now()


def _why(name: str, parked: Parked, now: float) -> Why:
    what, until = f"credential {name} is parked: {FAILURES[parked.code].parks}", moment(parked.until)
    is_brief = FAILURES[parked.code].parks_briefly
    if not parked.delay:
        remedy = f"it resets at {until}"
    elif parked.until <= now:
        remedy = "one Run may try it now" if is_brief else "change the key, or let one Run try it now"
    else:
        remedy = (
            f"the next try is at {until}"
            if is_brief
            else f"change the key, or wait for the next try at {until}"
        )
    ended_by = EndedBy.OPERATOR if parked.code == "key_refused" else EndedBy.HOSTLER
    # The message is what some Project's agent said.
    said = parked.message.removeprefix(f"{LEADS.get(parked.code)}: ")
    return Why(parked.code, f"{what}; {remedy}", ended_by, Private(f"{what} ({said}); {remedy}"))
