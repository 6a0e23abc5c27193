"""Sending one HTTP request to GitHub, and turning its response into a Reply or an error."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx
import tenacity

from frontier.clock import Clock
from frontier.github import errors
from frontier.github.connections import Connections

T = TypeVar("T")
# The newest version that every supported Enterprise server also speaks.
API_VERSION = "2022-11-28"
DEADLINE = 20
ERRORS: dict[int, type[errors.GitHubError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    405: errors.Rejected,
    409: errors.Rejected,
    410: errors.Gone,
    422: errors.Rejected,
    429: errors.Unavailable,
}


class Reply(NamedTuple):
    status: int
    data: Any
    etag: str | None
    next_url: str | None
    date: float | None
    """GitHub's own time of the answer."""
    response: httpx.Response


class Transport:
    """Sends one request. Tokens, rate limits and retries are its callers' work."""

    def __init__(self, api_url: Callable[[], str]) -> None:
        self.requests: Counter[int] = Counter()
        self._api_url = api_url
        self.http = httpx.AsyncClient(
            headers={"User-Agent": "Hostler"}, timeout=None, transport=Connections()
        )

    async def send(
        self,
        method: str,
        path: str,
        token: str | None,
        *,
        params: Mapping[str, Any] | None = None,
        json: object = None,
        etag: str | None = None,
    ) -> httpx.Response:
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION}
        if token is not None:
            headers["Authorization"] = f"Bearer {token}"
        if etag:
            headers["If-None-Match"] = etag
        try:
            async with asyncio.timeout(DEADLINE):
                response = await self.http.request(
                    method, self._url(path), params=params or None, json=json, headers=headers
                )
        except TimeoutError:
            self.requests[0] += 1
            raise errors.TimedOut(None, f"GitHub did not answer {method} {path} in {DEADLINE}s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            self.requests[0] += 1
            cause = str(error) or type(error).__name__
            raise errors.Unavailable(None, f"cannot reach {self._api_url()}: {cause}") from None
        self.requests[response.status_code] += 1
        # httpx's stream points back at its response, which would keep the body until a garbage collection.
        response.stream = httpx.ByteStream(b"")
        return response

    async def tail(self, url: str, limit: int) -> str:
        """Download the last `limit` bytes from a signed URL. No token is sent."""
        kept = bytearray()
        try:
            async with asyncio.timeout(DEADLINE), self.http.stream("GET", url) as response:
                response.raise_for_status()
                async for chunk in response.aiter_bytes():
                    kept += chunk
                    del kept[:-limit]
        except (TimeoutError, httpx.HTTPError) as error:
            raise errors.Unavailable(None, f"a download failed: {type(error).__name__}") from None
        return kept.decode(errors="replace")

    def _url(self, path: str) -> str | httpx.URL:
        api = self._api_url()
        if path == "/graphql":
            return api.removesuffix("/v3") + path
        if "://" in path.partition("?")[0]:
            # The token goes to the configured host only, wherever a link points.
            return httpx.URL(api).copy_with(raw_path=httpx.URL(path).raw_path)
        return f"{api}/{path.lstrip('/')}"


def reply_of(response: httpx.Response) -> Reply:
    """Parse a response, or raise the error that its status stands for."""
    status, headers = response.status_code, response.headers
    if status >= 300 and status != 304:
        request = response.request
        message = (
            f"GitHub answered {status} to {request.method} {request.url.path}: {error_message(response)}"
        )
        if status < 400:
            raise errors.Moved(status, message, headers.get("location", ""))
        raise ERRORS.get(status, errors.Unavailable if status >= 500 else errors.GitHubError)(status, message)
    try:
        data = response.json() if response.content else None
    except ValueError:
        raise errors.Unavailable(status, f"{response.url.host} did not answer in JSON") from None
    date = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else None
    return Reply(status, data, headers.get("etag"), response.links.get("next", {}).get("url"), date, response)


def error_message(response: httpx.Response) -> str:
    """Extract GitHub's error message, on one line."""
    try:
        body = response.json()
        details = [
            (each.get("message") or f"{each.get('field')} {each.get('code')}")
            if isinstance(each, dict)
            else each
            for each in body.get("errors") or ()
        ]
        return " ".join("; ".join([body["message"], *details]).split())
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase


def is_transient(error: BaseException) -> bool:
    """Check whether an error is worth an immediate retry. A timeout is not: it would recur."""
    return type(error) is errors.Unavailable


async def retried(
    attempt: Callable[[], Awaitable[T]], clock: Clock, when: Callable[[BaseException], bool] = is_transient
) -> T:
    """Try a call up to three times in quick succession. Longer outages are left to the next sweep."""

    async def call() -> T:
        return await attempt()

    retrying = tenacity.AsyncRetrying(
        sleep=clock.sleep,
        stop=tenacity.stop_after_attempt(3),
        wait=tenacity.wait_exponential(multiplier=0.1),
        retry=tenacity.retry_if_exception(when),
        reraise=True,
    )
    return await retrying(call)
