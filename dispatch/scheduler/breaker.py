"""The circuit breaker: notices when one fault is failing attempt after attempt."""

from typing import Literal, NamedTuple

from frontier.rules.refs import Ref

TRIPS_AT = 3
ALWAYS_CHARGED = frozenset({"timeout", "verify_failed"})
OF_THE_MODEL = frozenset({"model_error", "network"})


class Scope(NamedTuple):
    kind: Literal["project", "credential", "machine", "fleet"]
    name: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}".strip()


class Attempt(NamedTuple):
    ref: Ref
    code: str
    credential: str
    machine: str
    charged: bool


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
        blameless = len({each.ref for each in streak}) == TRIPS_AT and attempt.code not in ALWAYS_CHARGED
        refunds = tuple(each.ref for each in streak if blameless and each.charged)
        return Trip(attempt.code, refunds, shared_by(streak) if again else None)


def scopes_of(attempt: Attempt) -> list[Scope]:
    """What may be at fault, the likeliest first."""
    project, credential = Scope("project", attempt.ref.project), Scope("credential", attempt.credential)
    first = [credential, project] if attempt.code in OF_THE_MODEL else [project, credential]
    return [*first, Scope("machine", attempt.machine), Scope("fleet")]


def shared_by(streak: list[Attempt]) -> Scope:
    return next(scope for scope in scopes_of(streak[0]) if all(scope in scopes_of(each) for each in streak))
