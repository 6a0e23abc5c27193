"""Downloading the images that people attach to a text, from GitHub's own hosts and no others."""

import asyncio
import re
from collections.abc import Iterable

import httpx

from frontier.github.connections import Connections
from frontier.github.transport import DEADLINE

IMAGE_HOSTS = ("private-user-images.githubusercontent.com", "user-images.githubusercontent.com")
# The id of an upload. It is in the address that the text has, and in the signed one.
UPLOAD = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=/assets/)[0-9a-f-]{1,64}$")
UPLOAD_PATHS = re.compile(r"/(?:user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+|storage/user/\d+/files)/")
MOST_REDIRECTS = 3


class NotFetched(Exception):
    """Its text says why, in words for the Issue."""


class AttachmentHosts:
    """The hosts on which the GitHub at `site` keeps attachments. Its proxy for foreign images is none."""

    def __init__(self, site: str) -> None:
        self._site = _origin(url := httpx.URL(site))
        names = IMAGE_HOSTS if url.host == "github.com" else (f"media.{url.host}",)
        self._image_hosts = {("https", name, None) for name in names}

    def upload_id(self, address: str) -> str | None:
        """None for an address that is no attachment."""
        url = _parsed(address)
        if url is None or not (found := UPLOAD.search(url.path)):
            return None
        is_upload = _origin(url) == self._site and UPLOAD_PATHS.match(url.path)
        return found[0] if is_upload or _origin(url) in self._image_hosts else None

    def signed(self, upload_id: str, sources: Iterable[str]) -> str | None:
        """Among the images of a rendered text, the link to this upload."""
        urls = filter(None, map(_parsed, sources))
        return next((str(url) for url in urls if self._allows(url) and upload_id in url.path), None)

    async def download(self, address: str, limit: int) -> bytes:
        """No token is sent, and no redirect is followed to another's host."""
        try:
            async with asyncio.timeout(DEADLINE), httpx.AsyncClient(transport=Connections()) as http:
                return await self._follow(http, httpx.URL(address), limit)
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL):
            raise NotFetched("GitHub did not send it") from None

    async def _follow(self, http: httpx.AsyncClient, url: httpx.URL, limit: int) -> bytes:
        for _ in range(MOST_REDIRECTS):
            if not self._allows(url):
                break
            async with http.stream("GET", url, timeout=None) as response:
                if response.next_request is None:
                    return await _content(response, limit)
                url = response.next_request.url
        raise NotFetched("it is not on one of GitHub's own hosts")

    def _allows(self, url: httpx.URL) -> bool:
        return not url.userinfo and (_origin(url) == self._site or _origin(url) in self._image_hosts)


async def _content(response: httpx.Response, limit: int) -> bytes:
    if not response.is_success:
        raise NotFetched(f"GitHub answered {response.status_code}")
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > limit:
            raise NotFetched(f"it is larger than {limit / 1_000_000:g} MB")
    return bytes(content)


def _parsed(address: str) -> httpx.URL | None:
    try:
        return httpx.URL(address)
    except (httpx.InvalidURL, UnicodeError):
        return None


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.raw_host.decode(), url.port
