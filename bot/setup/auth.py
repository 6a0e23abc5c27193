"""Authentication for set-up: only the browser that opened the printed link is let in."""

import secrets

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from bot.setup.steps import Steps
from dispatch.controls.tokens import digest_of

COOKIE = "hostler_setup"
COOKIE_LIFE = 86400


def same(given: str, known: str) -> bool:
    return secrets.compare_digest(given.encode(), known.encode())


class SetupAuth:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._code: str | None = secrets.token_urlsafe(24)
        self.link = f"/setup?code={self._code}"

    def admits(self, request: Request) -> bool:
        return same(digest_of(request.cookies.get(COOKIE, "")), self._steps.progress.browser)

    async def enter(self, request: Request) -> Response:
        """Exchanges the link for a cookie. The cookie outlasts a restart, until a newer link is used."""
        response = RedirectResponse("/", 303)
        # Not on a HEAD, with which chat programs and terminals look at a link.
        if request.method == "GET" and self._code and same(request.query_params.get("code", ""), self._code):
            cookie = secrets.token_urlsafe(32)
            self._steps.progress.browser = digest_of(cookie)
            self._steps.save()
            self._code = None
            # Lax, since GitHub sends the browser back here.
            secure = origin_of(request).startswith("https:")
            response.set_cookie(COOKIE, cookie, COOKIE_LIFE, secure=secure, httponly=True, samesite="lax")
        return response


def origin_of(request: Request) -> str:
    """Hostler's address as the browser has it."""
    scheme = "https" if request.headers.get("x-forwarded-proto", "").startswith("https") else "http"
    return request.headers.get("origin") or f"{scheme}://{request.headers.get('host')}"
