"""Connections to a model's endpoint. They are kept for the next call, and honour the Machine's proxy."""

import asyncio
from urllib.parse import urlsplit

import httpx

from dispatch.runner.gateway.bodies import LARGE_BODY, in_pieces
from dispatch.runner.gateway.client import Header
from dispatch.runner.gateway.hosts import HTTPS, Host
from frontier import outbound

TIMEOUTS = httpx.Timeout(None, connect=30).as_dict()
"""How long to wait for an answer is for the program to say, within the Run's `timeout`."""
LIMITS = httpx.Limits(keepalive_expiry=60)


def transport_to(endpoint: str) -> httpx.AsyncHTTPTransport:
    """Blocks while the Machine's certificate authorities are first read."""
    host, scheme = Host.parse(endpoint), urlsplit(endpoint).scheme
    tls = outbound.tls_context() if scheme == "https" else outbound.NO_TLS
    proxy = None
    if found := outbound.proxy_for(scheme, host.name, host.port or HTTPS):
        proxy_tls = outbound.tls_context() if found.scheme == "https" else None
        proxy = httpx.Proxy(found.geturl(), ssl_context=proxy_tls)
    return httpx.AsyncHTTPTransport(verify=tls, limits=LIMITS, proxy=proxy)


class Provider:
    def __init__(self, endpoint: str) -> None:
        self._endpoint = endpoint
        self._transport: httpx.AsyncHTTPTransport | None = None

    async def send(self, method: bytes, target: bytes, headers: list[Header], body: bytes) -> httpx.Response:
        """Returns with the answer's head. The caller reads its body, and closes it."""
        if self._transport is None:
            made = await asyncio.to_thread(transport_to, self._endpoint)
            self._transport = self._transport or made
        # The host is always the endpoint's, whichever the request names.
        url = httpx.URL(self._endpoint).copy_with(raw_path=target)
        if len(body) > LARGE_BODY:
            headers = [*headers, (b"Content-Length", b"%d" % len(body))]
        content = in_pieces(body) if len(body) > LARGE_BODY else body
        request = httpx.Request(method.decode(), url, headers=headers, content=content)
        request.extensions["timeout"] = TIMEOUTS
        return await self._transport.handle_async_request(request)

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()
