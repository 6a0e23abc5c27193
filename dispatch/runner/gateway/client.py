"""One connection from a sandbox, read as HTTP/1.1 requests."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from http import HTTPStatus

import h11

from dispatch.runner.gateway import authority

CHUNK = 1 << 18
MAX_HEAD = 1 << 16
Header = tuple[bytes, bytes]
HOP_HEADERS = frozenset(
    b"connection keep-alive proxy-connection proxy-authorization proxy-authenticate te trailer upgrade"
    b" transfer-encoding content-length expect host".split()
)
"""These describe one connection or the framing on it, so a relay writes its own."""


class RequestRefused(Exception):
    """Answered with this status and text, after which the connection closes."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status


def end_to_end(headers: Iterable[Header]) -> list[Header]:
    return [(name, value) for name, value in headers if name.lower() not in HOP_HEADERS]


def origin_form(target: bytes) -> bytes:
    """A request's path and query, without the host that one sent to a proxy names."""
    return b"/" + re.sub(rb"(?i)^http://[^/?]*", b"", target).removeprefix(b"/")


class SandboxClient:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        self._http = h11.Connection(h11.SERVER)

    async def request(self) -> h11.Request | None:
        """The next request's head, or None when the client has hung up."""
        # A new parser each time, since h11 would wait to see answers that are relayed without it.
        early, self._http = self.unread(), h11.Connection(h11.SERVER, MAX_HEAD)
        if early:
            self._http.receive_data(early)
        event = await self._event()
        return event if isinstance(event, h11.Request) else None

    async def pieces(self) -> AsyncIterator[bytes]:
        """The current request's body."""
        if self._http.they_are_waiting_for_100_continue:
            self.send(h11.InformationalResponse(status_code=100, headers=[]))
        while isinstance(event := await self._event(), h11.Data):
            yield event.data

    async def body(self, limit: int) -> bytes:
        body = bytearray()
        async for piece in self.pieces():
            body += piece
            if len(body) > limit:
                raise RequestRefused(413, f"Hostler passes on at most {limit} bytes with this request.")
        return bytes(body)

    def unread(self) -> bytes:
        """What arrived after the last request."""
        return self._http.trailing_data[0]

    def accept_tunnel(self) -> None:
        self.writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")

    async def end_tls(self, host: str) -> None:
        """Answer the client's TLS as `host`. The requests that follow are read in the clear."""
        await self.writer.start_tls(authority.server_context(host))

    def send(self, event: h11.Event) -> None:
        data = self._http.send(event)
        if data and not self.writer.is_closing():
            self.writer.write(data)

    async def pass_on(self, data: bytes) -> None:
        """Part of the body of an answer made with `send`. A client that has hung up is no error."""
        if data:
            self.send(h11.Data(data=data))
            with suppress(OSError, RuntimeError):  # uvloop raises the latter on a closed transport
                await self.writer.drain()

    @property
    def stays_open(self) -> bool:
        """Whether another request may follow an answer made with `send`."""
        return self._http.our_state is h11.DONE and not self.writer.is_closing()

    async def refuse(self, status: int, text: str, media_type: str = "text/plain; charset=utf-8") -> None:
        if self.writer.is_closing():
            return
        body = f"{text}\n".encode()
        head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: {media_type}\r\n"
        self.writer.write(f"{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)
        # Closing on an unread body resets the connection, and the client would never see the reason.
        if self._http.their_state is h11.SEND_BODY and not self._http.they_are_waiting_for_100_continue:
            async for _ in self.pieces():
                pass

    async def _event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self.reader.read(CHUNK))
        return event
