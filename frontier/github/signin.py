"""Signing a person in through the App, and asking GitHub what they may write to."""

import asyncio
import base64
import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import httpx

from frontier.github.errors import Forbidden, NotFound, Unauthorized, Unavailable
from frontier.github.transport import DEADLINE, Transport, reply_of
from frontier.settings import GitHubSettings


def web_url(api_url: str) -> str:
    """Derive the address of GitHub's web pages from that of its API."""
    return api_url.removesuffix("/api/v3") if "/api/v3" in api_url else api_url.replace("://api.", "://")


class SignIn:
    def __init__(self, settings: Callable[[], GitHubSettings]) -> None:
        self._settings = settings

    @cached_property
    def _transport(self) -> Transport:
        """A separate transport, since these calls count against the person and not the App."""
        return Transport(lambda: self._settings().api_url)

    @property
    def offered(self) -> bool:
        return bool(self._settings().client_id and self._settings().client_secret())

    async def close(self) -> None:
        if "_transport" in vars(self):
            await self._transport.http.aclose()

    def address(self, callback: str, state: str, verifier: str) -> str:
        """Build the URL of GitHub's authorisation page, with a PKCE challenge."""
        challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
        query = {
            "client_id": self._settings().client_id,
            "redirect_uri": callback,
            "state": state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        }
        return f"{web_url(self._settings().api_url)}/login/oauth/authorize?{urlencode(query)}"

    async def token(self, callback: str, code: str, verifier: str) -> str:
        settings = self._settings()
        form = {
            "client_id": settings.client_id,
            "client_secret": settings.client_secret(),
            "redirect_uri": callback,
            "code": code,
            "code_verifier": verifier,
        }
        url = f"{web_url(settings.api_url)}/login/oauth/access_token"
        try:
            async with asyncio.timeout(DEADLINE):
                response = await self._transport.http.post(
                    url, data=form, headers={"Accept": "application/json"}
                )
        except (TimeoutError, httpx.HTTPError) as error:
            raise Unavailable(None, f"cannot reach {url}: {type(error).__name__}") from None
        answer = reply_of(response).data or {}
        if "access_token" not in answer:  # a refusal is a 200 too
            raise Unauthorized(None, f"GitHub refused the sign-in: {answer.get('error')}")
        return str(answer["access_token"])

    async def login(self, token: str) -> str:
        return str(reply_of(await self._transport.send("GET", "/user", token)).data["login"])

    async def writable(self, token: str) -> set[int]:
        """The ids of the repositories that the App is installed on and the person can push to."""
        installations = await self._every("/user/installations", "installations", token)
        found = await asyncio.gather(*(self._repositories(each["id"], token) for each in installations))
        return {each["id"] for some in found for each in some if each.get("permissions", {}).get("push")}

    async def _repositories(self, installation: int, token: str) -> list[Any]:
        try:
            return await self._every(
                f"/user/installations/{installation}/repositories", "repositories", token
            )
        except (NotFound, Forbidden):  # suspended, or behind a single sign-on that the person has not passed
            return []

    async def _every(self, path: str, key: str, token: str) -> list[Any]:
        found: list[Any] = []
        page: str | None = f"{path}?per_page=100"
        while page:
            reply = reply_of(await self._transport.send("GET", page, token))
            found += reply.data[key]
            page = reply.next_url
        return found
