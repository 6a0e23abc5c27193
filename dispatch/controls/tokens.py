"""Making, revoking and recognising tokens."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from secrets import token_hex

from dispatch.controls.base import Actor, Answer
from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from dispatch.settings import LOCAL, Settings
from dispatch.signals import PassTrigger
from dispatch.store.database import Database
from dispatch.store.tokens import Kind, Token
from dispatch.views.names import named
from frontier.clock import Clock

__all__ = ["OPERATOR", "Holder", "Kind", "NewToken", "TokenControls", "TokenView", "digest_of"]

OPERATOR = "operator"
NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Holder:
    """Whose a token is."""

    name: str
    kind: Kind
    machine: str | None = None

    @property
    def actor(self) -> Actor:
        return Actor(self.name, automation=self.kind is not Kind.PERSON)


@dataclass(frozen=True)
class TokenView:
    name: str
    kind: Kind
    machine: str | None
    created: float
    created_by: str


@dataclass(frozen=True)
class NewToken:
    name: str
    kind: Kind
    token: str


class TokenControls:
    def __init__(
        self,
        db: Database,
        settings: Callable[[], Settings],
        secrets: Secrets,
        clock: Clock,
        trigger: PassTrigger,
    ) -> None:
        self._db = db
        self._settings = settings
        self._secrets = secrets
        self._clock = clock
        self._trigger = trigger
        self._tokens = {token.digest: token for token in db.find(Token)}
        self.operator = self._mint()
        """New at each start, so a copy left behind by a crash opens nothing."""

    def holder(self, token: str) -> Holder | None:
        if (digest := digest_of(token)) == digest_of(self.operator):
            return Holder(OPERATOR, Kind.PERSON)
        known = self._tokens.get(digest)
        return Holder(known.name, Kind(known.kind), known.machine) if known else None

    def has_machine(self, machine: str) -> bool:
        return any(token.machine == machine for token in self._tokens.values())

    def views(self) -> list[TokenView]:
        return [
            TokenView(token.name, Kind(token.kind), token.machine, token.created, token.created_by)
            for token in sorted(self._tokens.values(), key=lambda token: token.name)
        ]

    def create(self, name: str, by: Actor, *, automation: bool, machine: str | None) -> NewToken:
        name = self._free_name(name)
        kind = Kind.AUTOMATION if automation else Kind.PERSON
        if machine is not None:
            if automation:
                raise Refusal("bad_request", "a token is automation's or one Machine's, not both")
            kind, machine = Kind.MACHINE, named("machine", machine, self._settings().machines)
            if machine == LOCAL:
                raise Refusal("machine_is_local", f"{LOCAL} is the server itself, and needs no token")
        secret = self._mint()
        token = Token(
            name=name,
            digest=digest_of(secret),
            kind=kind,
            machine=machine,
            created=self._clock.now(),
            created_by=by.name,
        )
        self._db.save(token)
        self._tokens[token.digest] = token
        return NewToken(name, kind, secret)

    def revoke(self, name: str) -> Answer:
        digests = {token.name: digest for digest, token in self._tokens.items()}
        name = named("token", name, digests)
        self._db.delete(Token, name=name)
        del self._tokens[digests[name]]
        self._trigger.now()
        return Answer(f"token {name} is revoked")

    def _free_name(self, typed: str) -> str:
        if not NAME.fullmatch(name := typed.strip().lower()):
            rule = "use up to 64 letters, digits, dots, dashes and underscores"
            raise Refusal("bad_name", f"{typed[:80]!r} cannot name a token; {rule}")
        if name == OPERATOR or any(token.name == name for token in self._tokens.values()):
            raise Refusal("token_exists", f"there is already a token {name}; choose another name")
        return name

    def _mint(self) -> str:
        token = f"hostler_{token_hex(32)}"
        self._secrets.learn(token)
        return token


def digest_of(token: str) -> str:
    # 256 random bits cannot be guessed, so they need neither a salt nor a slow hash.
    return hashlib.sha256(token.encode()).hexdigest()
