"""Which Credentials can serve, and the parking of those that cannot."""

import hashlib
from dataclasses import asdict, dataclass

from dispatch.core import Core
from dispatch.queue.model import CredentialRoom
from dispatch.runner.spec import AgentSpec, Failure
from dispatch.scheduler.backoffs import next_delay
from dispatch.scheduler.notify import notify
from dispatch.settings import Activity, Settings, Tuning
from dispatch.wording import headline, moment
from frontier.rules.issue_status import Why

PARKING = {"usage_limit": "it reached a usage limit", "key_refused": "its key was refused"}


def agent_for(settings: Settings, name: str, activity: Activity) -> AgentSpec:
    credential = settings.credentials[name]
    tuning = credential.activities.get(activity, Tuning())
    same = {key: value for key, value in credential if key in AgentSpec.model_fields}
    return AgentSpec.model_validate(same | tuning.model_dump(exclude_none=True) | {"credential": name})


@dataclass(frozen=True)
class Parked:
    code: str
    message: str
    fingerprint: str
    since: float
    until: float
    delay: float | None
    """None when `until` is a known reset. Otherwise `until` is when one Run probes it."""


class Credentials:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._parked = {name: Parked(**value) for name, value in core.facts("parked").items()}
        for name, parked in self._parked.items():
            core.rearm_at(("parked", name), parked.until)

    def fingerprint(self, name: str) -> str:
        """Changes with the key, and with where it is sent."""
        credential = self._core.settings.credentials.get(name)
        identity = credential and (
            credential.key(),
            credential.base_url,
            credential.harness,
            credential.command,
        )
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:16]

    def park(self, name: str, failure: Failure, fingerprint: str, started: float) -> None:
        """`fingerprint` and `started` are those of the Run that failed."""
        now, earlier = self._core.now(), self._parked.get(name)
        if fingerprint != self.fingerprint(name) or (earlier and started < earlier.since):
            return  # it speaks of a key that has been replaced, or of what is known already
        if failure.resets_at and failure.resets_at > now:
            delay, until = None, failure.resets_at
        else:
            delay = next_delay(earlier.delay if earlier else None)
            until = now + delay
        parked = Parked(failure.code, headline(failure.message), fingerprint, now, until, delay)
        self._parked[name] = parked
        self._core.remember("parked", name, asdict(parked))
        self._core.rearm_at(("parked", name), until)
        if not earlier and delay:
            notify(self._core, _why(name, parked).text)

    def served(self, name: str, started: float) -> None:
        """The model has answered a Run that began at `started`."""
        if (parked := self._parked.get(name)) and started >= parked.since:
            self._unpark(name)

    def review(self) -> None:
        now = self._core.now()
        for name, parked in list(self._parked.items()):
            if (parked.delay is None and parked.until <= now) or parked.fingerprint != self.fingerprint(name):
                self._unpark(name)

    def rooms(self) -> dict[str, CredentialRoom]:
        now = self._core.now()
        return {
            name: CredentialRoom(credential.fallback, _why(name, parked), parked.until <= now)
            if (parked := self._parked.get(name))
            else CredentialRoom(credential.fallback)
            for name, credential in self._core.settings.credentials.items()
        }

    def _unpark(self, name: str) -> None:
        del self._parked[name]
        self._core.forget("parked", name)
        self._core.rearm()


def _why(name: str, parked: Parked) -> Why:
    what = f"credential {name} is parked: {PARKING[parked.code]} ({parked.message})"
    if parked.delay is None:
        return Why(parked.code, f"{what}; it resets at {moment(parked.until)}")
    return Why(parked.code, f"{what}; change the key, or wait for the next try at {moment(parked.until)}")
