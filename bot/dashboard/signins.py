"""Login sessions. The store holds only a digest of each cookie, so a copy of the store signs nobody in."""

import asyncio
import base64
import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from cryptography.fernet import Fernet

from dispatch.controls.base import Actor
from dispatch.controls.tokens import OPERATOR, digest_of
from dispatch.dispatcher import Dispatcher
from dispatch.refusal import Refusal
from dispatch.views.visibility import Visibility
from frontier.github.errors import GitHubError, Unauthorized
from frontier.github.signin import SignIn

LINK_LIFE = 300
LIFE_BY_LINK = 7 * 86400
LIFE_BY_GITHUB = 8 * 3600  # that of GitHub's token
RECHECK_AFTER = 300
RETRY_AFTER = 30
TRUSTED_FOR = 1800
"""How long GitHub's last answer stands while GitHub gives no other."""
FACT = "signin"
LOOPBACK = "loopback."
"""The prefix of a link's code, and of its cookie, for a browser that is on plain http at loopback."""


class Viewer(NamedTuple):
    actor: Actor
    visibility: Visibility


@dataclass
class LoginSession:
    name: str
    expires: float
    created: float | None = None
    """By link: when the token that asked for it was made, since a revoked token's name can be used again."""
    sealed: str = ""
    """By GitHub: the person's token, which only their cookie unseals."""
    repositories: list[int] = field(default_factory=list)
    checked: float = 0
    tried: float = 0


class SignIns:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._facts, self._settings, self._frontier = (
            dispatcher.facts,
            dispatcher.settings,
            dispatcher.frontier,
        )
        self._background, self._changes = dispatcher.background, dispatcher.changes
        self._tokens = dispatcher.controls.tokens
        self.github = SignIn(lambda: self._settings().github)
        self._links: dict[str, LoginSession] = {}
        self._sessions = {digest: LoginSession(**value) for digest, value in self._facts.all(FACT).items()}
        self._checks: dict[str, asyncio.Task[None]] = {}

    def link(self, holder: str, *, loopback: bool = False) -> str:
        """The path that signs a token's holder in, once."""
        code, now = _secret(loopback), self._background.clock.now()
        self._links = {digest: link for digest, link in self._links.items() if link.expires > now}
        self._links[digest_of(code)] = LoginSession(holder, now + LINK_LIFE, self._created(holder))
        return f"/signin/link?code={code}"

    def by_link(self, code: str) -> str:
        """Returns the cookie."""
        link = self._links.pop(digest_of(code), None)
        if link is None or not self._is_valid(link):
            message = "this link has been used, or has expired; `hostler dashboard` prints another"
            raise Refusal("unauthorized", message)
        link.expires = self._background.clock.now() + LIFE_BY_LINK
        return self._store(_secret(code.startswith(LOOPBACK)), link)

    async def by_github(self, callback: str, code: str, verifier: str) -> str:
        """Returns the cookie."""
        try:
            token = await self.github.token(callback, code, verifier)
            login, repositories = await self.github.login(token), await self.github.writable(token)
        except GitHubError as error:
            raise Refusal("unauthorized", f"{error}; sign in again") from None
        cookie, now = secrets.token_urlsafe(32), self._background.clock.now()
        sealed = _seal(cookie).encrypt(token.encode()).decode()
        session = LoginSession(login, now + LIFE_BY_GITHUB, None, sealed, sorted(repositories), now, now)
        if self._viewer(session) is None:
            message = f"{login} can write to none of the Projects here; ask for write access to one"
            raise Refusal("forbidden", message)
        return self._store(cookie, session)

    async def viewer(self, cookie: str) -> Viewer | None:
        session = self._sessions.get(digest := digest_of(cookie))
        if session is None or not self._is_valid(session):
            return None
        if not session.sealed:
            return Viewer(Actor(session.name), Visibility())
        now = self._background.clock.now()
        if now > max(session.checked + RECHECK_AFTER, session.tried + RETRY_AFTER):
            session.tried = now
            self._checks[digest] = self._background.spawn(self._check(cookie, session), "check a sign-in")
        if (check := self._checks.get(digest)) and not check.done():
            await asyncio.wait([check])
        if digest not in self._sessions:
            return None
        if now > session.checked + TRUSTED_FOR:
            message = "GitHub does not answer, so your access cannot be confirmed; try again shortly"
            raise Refusal("github_unavailable", message)
        return self._viewer(session)

    def sign_out(self, cookie: str) -> None:
        self._forget(digest_of(cookie))
        self._changes.touch()  # which ends its streams

    async def _check(self, cookie: str, session: LoginSession) -> None:
        try:
            token = _seal(cookie).decrypt(session.sealed).decode()
            session.repositories = sorted(await self.github.writable(token))
        except Unauthorized:
            self.sign_out(cookie)
        except GitHubError:
            pass
        else:
            session.checked = self._background.clock.now()
            if (digest := digest_of(cookie)) in self._sessions:
                self._facts.put(FACT, digest, asdict(session))

    def _viewer(self, session: LoginSession) -> Viewer | None:
        watched, writable = self._frontier.projects(), set(session.repositories)
        own = frozenset(name for name, project in watched.items() if project.id in writable)
        admin = session.name.lower() in self._settings().server.admins
        visibility = Visibility(own, frozenset(watched) - own, admin)
        return (
            Viewer(Actor(session.name, session.name, visibility=visibility), visibility)
            if own or admin
            else None
        )

    def _is_valid(self, session: LoginSession) -> bool:
        revoked = (
            not session.sealed and session.name != OPERATOR and self._created(session.name) != session.created
        )
        return session.expires > self._background.clock.now() and not revoked

    def _created(self, holder: str) -> float | None:
        return next((token.created for token in self._tokens.views() if token.name == holder), None)

    def _store(self, cookie: str, session: LoginSession) -> str:
        for digest in [digest for digest, other in self._sessions.items() if not self._is_valid(other)]:
            self._forget(digest)
        self._sessions[digest_of(cookie)] = session
        self._facts.put(FACT, digest_of(cookie), asdict(session))
        return cookie

    def _forget(self, digest: str) -> None:
        self._sessions.pop(digest, None)
        self._checks.pop(digest, None)
        self._facts.delete(FACT, digest)


def _secret(loopback: bool) -> str:
    return (LOOPBACK if loopback else "") + secrets.token_urlsafe(32)


def _seal(cookie: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(f"seal {cookie}".encode()).digest()))
