"""A connection pool that stays cheap in a burst.

httpx's own pool compares every pair of connections twice a request, which cost more than all the other work.
So this keeps a stack of clients with one connection each, and reuses the latest.
"""

from collections.abc import AsyncIterator, Awaitable, Callable

import httpx

from frontier.outbound import tls_context

KEPT = 30
LIMITS = httpx.Limits(max_keepalive_connections=1, keepalive_expiry=30)


class Connections(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._ssl_context = tls_context()
        self._idle: list[httpx.AsyncClient] = []
        self._closed = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        # A client and not a transport, since only a client obeys the proxy variables.
        client = (
            self._idle.pop() if self._idle else httpx.AsyncClient(verify=self._ssl_context, limits=LIMITS)
        )
        try:
            response = await client.send(request, stream=True)
        except BaseException:
            await self._put_back(client)
            raise
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Body(response.stream, lambda: self._put_back(client))
        return response

    async def aclose(self) -> None:
        self._closed = True
        while self._idle:
            await self._idle.pop().aclose()

    async def _put_back(self, client: httpx.AsyncClient) -> None:
        if self._closed or len(self._idle) >= KEPT:
            await client.aclose()
        else:
            self._idle.append(client)


class _Body(httpx.AsyncByteStream):
    """A response body that runs a callback when it is closed."""

    def __init__(self, stream: httpx.AsyncByteStream, on_close: Callable[[], Awaitable[None]]) -> None:
        self._stream = stream
        self._on_close = on_close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._stream)

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            await self._on_close()
