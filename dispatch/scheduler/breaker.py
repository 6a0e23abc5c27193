"""The circuit breaker: notices when one fault is failing attempt after attempt."""

from typing import Literal, NamedTuple

from frontier.rules.refs import Ref

TRIPS_AT = 3


class Scope(NamedTuple):
    kind: Literal["project", "credential", "machine", "fleet"]
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".strip()


class Attempt(NamedTuple):
    ref: Ref
    code: str
    suspects: tuple[Scope, ...]
    """What may be at fault, the likeliest first."""
    refundable: bool


class Trip(NamedTuple):
    code: str
    refunds: tuple[Ref, ...]
    back_off: Scope | None


class Breaker:
    def __init__(self) -> None:
        self._streak: list[Attempt] = []
        self._tripped: str | None = None

    def succeeded(self) -> None:
        self._streak.clear()
        self._tripped = None

    def failed(self, attempt: Attempt) -> Trip | None:
        if self._streak and self._streak[0].code != attempt.code:
            self._streak.clear()
        self._streak.append(attempt)
        if len(self._streak) < TRIPS_AT:
            return None
        streak, self._streak = self._streak, []
        again, self._tripped = self._tripped == attempt.code, attempt.code
        blameless = len({each.ref for each in streak}) == TRIPS_AT
        refunds = tuple(each.ref for each in streak if blameless and each.refundable)
        return Trip(attempt.code, refunds, shared_by(streak) if again else None)


def shared_by(streak: list[Attempt]) -> Scope:
    return next(scope for scope in streak[0].suspects if all(scope in each.suspects for each in streak))
