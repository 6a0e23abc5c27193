"""The routes that sign people in to the Dashboard and out of it, and their cookies."""

import hashlib
import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.dashboard.forms import read_form
from bot.dashboard.rendering import headers
from bot.dashboard.signins import LIFE_BY_LINK, LOOPBACK, SignIns, Viewer
from dispatch.refusal import Refusal
from dispatch.settings import ServerSettings, Settings
from frontier.clock import Clock

CALLBACK = "/signin/github/callback"
ATTEMPT_LIFE = 600
OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


class SetupHandover(NamedTuple):
    """The right of the browser that has just finished set-up to be signed in."""

    admits: Callable[[Request], bool]
    new_url: Callable[[], str]
    expires: float


class SignInAttempt(NamedTuple):
    """One visit to GitHub's sign-in page. Each has a cookie of its own, so two tabs can each make one."""

    state: str
    verifier: str
    wanted_page: str


def origin_of(request: Request, server: ServerSettings) -> str:
    return server.public_url or str(request.base_url).rstrip("/")


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303, headers())


def own_path(path: str) -> str:
    """The path if it is on this site, and else the home page."""
    return path if OWN_PATH.fullmatch(path) else "/"


class SignInRoutes:
    def __init__(self, settings: Callable[[], Settings], clock: Clock, signins: SignIns) -> None:
        self._settings = settings
        self._clock = clock
        self._signins = signins
        self.handover: SetupHandover | None = None

    async def viewer(self, request: Request) -> Viewer:
        for cookie in self._session_cookies(request).values():
            if viewer := await self._signins.viewer(cookie):
                return viewer
        raise Refusal("signed_out", "you are signed out; sign in again")

    def github_address(self, request: Request, wanted_page: str) -> str | None:
        """The link that begins a sign-in. It is on the callback's origin, since the cookie must be there."""
        if not self._signins.github.offered:
            return None
        if attempt := self._attempt(request):  # this is a second try
            wanted_page = attempt.wanted_page
        origin = origin_of(request, self._settings().server)
        return f"{origin}/signin/github?next={quote(wanted_page, safe='')}"

    async def open_link(self, request: Request) -> Response:
        if request.method == "HEAD":  # a link checker must not use it up
            return go_to("/")
        try:
            return self._enter(request, self._signins.by_link(request.query_params.get("code", "")), "/")
        except Refusal:
            if await self._is_signed_in(request):
                return go_to("/")
            raise

    async def after_setup(self, request: Request) -> Response:
        """Answers every address of set-up, once that is finished."""
        handover = self.handover
        is_due = handover and handover.expires > self._clock.now() and handover.admits(request)
        return go_to(
            handover.new_url() if handover and is_due and not await self._is_signed_in(request) else "/"
        )

    async def leave_for_github(self, request: Request) -> Response:
        if not self._signins.github.offered:
            raise Refusal("unauthorized", "signing in with GitHub needs github.client_id and a client secret")
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        wanted_page = quote(own_path(request.query_params.get("next", "")), safe="")
        response = go_to(self._signins.github.address(self._callback(request), state, verifier))
        cookie = f"{state}.{verifier}.{wanted_page}"
        self._set(response, _attempt_cookie(state), cookie, ATTEMPT_LIFE, self._secure)
        return response

    async def return_from_github(self, request: Request) -> Response:
        if (attempt := self._attempt(request)) is None:
            if await self._is_signed_in(request):
                return go_to("/")
            raise Refusal("unauthorized", "this sign-in began in another browser, or too long ago; try again")
        if (code := request.query_params.get("code")) is None:
            raise Refusal("unauthorized", "the sign-in was not allowed on GitHub; try again")
        cookie = await self._signins.by_github(self._callback(request), code, attempt.verifier)
        response = self._enter(request, cookie, attempt.wanted_page)
        self._set(response, _attempt_cookie(attempt.state), "", 0, self._secure)
        return response

    async def sign_out(self, request: Request) -> Response:
        await read_form(request, self._settings().server.public_url)
        self.handover = None
        self._end(request)
        response = go_to("/")
        for secure in self._session_cookies(request):
            self._set(response, "pass", "", 0, secure)
        return response

    async def _is_signed_in(self, request: Request) -> bool:
        with suppress(Refusal):
            return bool(await self.viewer(request))
        return False

    def _attempt(self, request: Request) -> SignInAttempt | None:
        """The attempt that GitHub's redirect answers, if this browser began it."""
        returned = request.query_params.get("state", "")
        cookie = self._cookie(request, _attempt_cookie(returned), self._secure)
        state, verifier, wanted_page, *_ = *cookie.split(".", 2), "", ""
        if state and secrets.compare_digest(state.encode(), returned.encode()):
            return SignInAttempt(state, verifier, own_path(unquote(wanted_page)))
        return None

    def _enter(self, request: Request, cookie: str, wanted_page: str) -> Response:
        self._end(request)
        response = go_to(wanted_page)
        self._set(response, "pass", cookie, LIFE_BY_LINK, self._secure and not cookie.startswith(LOOPBACK))
        return response

    def _end(self, request: Request) -> None:
        for cookie in self._session_cookies(request).values():
            self._signins.sign_out(cookie)

    def _session_cookies(self, request: Request) -> dict[bool, str]:
        """The session cookies, by whether they are Secure. Under https only a loopback one may be plain.

        The request cannot tell which kind is due: behind a proxy, it too is plain http to loopback.
        """
        cookies = {secure: self._cookie(request, "pass", secure) for secure in (self._secure, False)}
        return {
            secure: cookie
            for secure, cookie in cookies.items()
            if cookie and (secure == self._secure or cookie.startswith(LOOPBACK))
        }

    def _callback(self, request: Request) -> str:
        return origin_of(request, self._settings().server) + CALLBACK

    @property
    def _secure(self) -> bool:
        return (self._settings().server.public_url or "").lower().startswith("https:")

    def _name(self, purpose: str, secure: bool) -> str:
        """The cookie's name. Cookies ignore ports, so two servers on one host need different names."""
        server = hashlib.sha256(bytes(self._settings().server.data_dir)).hexdigest()[:6]
        return f"{'__Host-' if secure else ''}hostler-{purpose}-{server}"

    def _cookie(self, request: Request, purpose: str, secure: bool) -> str:
        return request.cookies.get(self._name(purpose, secure), "")

    def _set(self, response: Response, purpose: str, value: str, life: int, secure: bool) -> None:
        name = self._name(purpose, secure)
        response.set_cookie(name, value, life, secure=secure, httponly=True, samesite="lax")


def _attempt_cookie(state: str) -> str:
    return f"attempt-{state[:8]}"
