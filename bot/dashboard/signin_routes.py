"""The ways in and out of the Dashboard, and their cookies."""

import hashlib
import re
import secrets
from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.dashboard.forms import read_form
from bot.dashboard.rendering import headers
from bot.dashboard.signins import LIFE_BY_LINK, LOOPBACK, SignIns, Viewer
from dispatch.core import Core
from dispatch.refusal import Refusal
from dispatch.settings import ServerSettings

CALLBACK = "/signin/github/callback"
TRIP_LIFE = 600
OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")


def origin_of(request: Request, server: ServerSettings) -> str:
    return server.public_url or str(request.base_url).rstrip("/")


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303, headers())


def own_path(path: str) -> str:
    return path if OWN_PATH.fullmatch(path) else "/"


class SignInRoutes:
    def __init__(self, core: Core, signins: SignIns) -> None:
        self._core = core
        self._signins = signins

    async def viewer(self, request: Request) -> Viewer:
        for cookie in self._passes(request).values():
            if viewer := await self._signins.viewer(cookie):
                return viewer
        raise Refusal("signed_out", "you are signed out; sign in again")

    def github_address(self, request: Request, then: str) -> str | None:
        """On the address that GitHub sends people back to, since the cookie must be there."""
        origin = origin_of(request, self._core.settings.server)
        return f"{origin}/signin/github?next={quote(then, safe='')}" if self._signins.github.offered else None

    async def open_link(self, request: Request) -> Response:
        if request.method == "HEAD":  # a link checker must not use it up
            return go_to("/")
        return self._enter(request, self._signins.by_link(request.query_params.get("code", "")), "/")

    async def leave_for_github(self, request: Request) -> Response:
        if not self._signins.github.offered:
            raise Refusal("unauthorized", "signing in with GitHub needs github.client_id and a client secret")
        state, verifier = secrets.token_urlsafe(32), secrets.token_urlsafe(48)
        then = quote(own_path(request.query_params.get("next", "")), safe="")
        response = go_to(self._signins.github.address(self._callback(request), state, verifier))
        self._set(response, "trip", f"{state}.{verifier}.{then}", TRIP_LIFE, self._secure)
        return response

    async def return_from_github(self, request: Request) -> Response:
        state, verifier, then, *_ = *self._cookie(request, "trip", self._secure).split(".", 2), "", ""
        asked = request.query_params
        if not (state and secrets.compare_digest(state.encode(), asked.get("state", "").encode())):
            raise Refusal("unauthorized", "this sign-in began in another browser, or too long ago; try again")
        if "code" not in asked:
            raise Refusal("unauthorized", "the sign-in was not allowed on GitHub; try again")
        cookie = await self._signins.by_github(self._callback(request), asked["code"], verifier)
        response = self._enter(request, cookie, own_path(unquote(then)))
        self._set(response, "trip", "", 0, self._secure)
        return response

    async def sign_out(self, request: Request) -> Response:
        await read_form(request, self._core.settings.server.public_url)
        self._end(request)
        response = go_to("/")
        for secure in self._passes(request):
            self._set(response, "pass", "", 0, secure)
        return response

    def _enter(self, request: Request, cookie: str, then: str) -> Response:
        self._end(request)
        response = go_to(then)
        self._set(response, "pass", cookie, LIFE_BY_LINK, self._secure and not cookie.startswith(LOOPBACK))
        return response

    def _end(self, request: Request) -> None:
        for cookie in self._passes(request).values():
            self._signins.sign_out(cookie)

    def _passes(self, request: Request) -> dict[bool, str]:
        """By whether they are Secure. Under https, only one that was made for loopback may be otherwise.

        The request cannot tell which kind is due: behind a proxy, it too is plain http to loopback.
        """
        cookies = {secure: self._cookie(request, "pass", secure) for secure in (self._secure, False)}
        return {
            secure: cookie
            for secure, cookie in cookies.items()
            if cookie and (secure == self._secure or cookie.startswith(LOOPBACK))
        }

    def _callback(self, request: Request) -> str:
        return origin_of(request, self._core.settings.server) + CALLBACK

    @property
    def _secure(self) -> bool:
        return (self._core.settings.server.public_url or "").lower().startswith("https:")

    def _name(self, purpose: str, secure: bool) -> str:
        """Cookies know no ports, so two servers on one host need different names."""
        server = hashlib.sha256(bytes(self._core.settings.server.data_dir)).hexdigest()[:6]
        return f"{'__Host-' if secure else ''}hostler-{purpose}-{server}"

    def _cookie(self, request: Request, purpose: str, secure: bool) -> str:
        return request.cookies.get(self._name(purpose, secure), "")

    def _set(self, response: Response, purpose: str, value: str, life: int, secure: bool) -> None:
        name = self._name(purpose, secure)
        response.set_cookie(name, value, life, secure=secure, httponly=True, samesite="lax")
