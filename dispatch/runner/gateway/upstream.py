"""Connections from Hostler to a host that a sandbox asked for, through the Machine's proxy if it has one."""

import asyncio
import socket
from base64 import b64encode
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import SplitResult

from dispatch.runner.gateway.client import CHUNK, Header
from dispatch.runner.gateway.hosts import PORTS, Host
from frontier import outbound

ADDRESS_DEADLINE = 10
"""Seconds for each of a name's addresses, so that one that is dead leaves time for the next."""
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass(frozen=True)
class Upstream:
    host: Host
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    proxy: SplitResult | None = None
    """Set where plain requests go to the Machine's proxy as they are, and not through a tunnel."""

    def send_head(self, method: bytes, target: bytes, headers: Iterable[Header]) -> None:
        """The `Host` is always the one that was allowed: on a shared server another would be another site."""
        if self.proxy:
            target = b"http://%s%s" % (self.host.authority().encode(), target)
            headers = [*headers, *_login(self.proxy)]
        self.writer.write(_head(method, target, [(b"Host", self.host.entry().encode()), *headers]))

    async def start_tls(self) -> None:
        context = await asyncio.to_thread(outbound.tls_context)
        await self.writer.start_tls(context, server_hostname=self.host.name)


async def resolve(host: Host) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[4][0]) for address in found))


async def connect_directly(host: Host, addresses: Sequence[str]) -> Upstream:
    """To the addresses that were judged, so that a second look-up cannot give others."""
    error = OSError("the name has no address")
    for address in addresses:
        try:
            async with asyncio.timeout(ADDRESS_DEADLINE):
                return Upstream(host, *await asyncio.open_connection(address, host.port, limit=CHUNK))
        except OSError as failure:
            error = failure
    raise error


async def connect_by_proxy(host: Host, proxy: SplitResult, *, tunnel: bool) -> Upstream:
    if proxy.scheme not in PORTS:
        raise OSError(
            f"the Machine's proxy is {proxy.scheme}://, and only http:// and https:// are supported"
        )
    tls = await asyncio.to_thread(outbound.tls_context) if proxy.scheme == "https" else None
    port = proxy.port or PORTS[proxy.scheme]
    reader, writer = await asyncio.open_connection(proxy.hostname, port, ssl=tls, limit=CHUNK)
    if not tunnel:
        return Upstream(host, reader, writer, proxy)
    with ExitStack() as on_failure:
        on_failure.callback(writer.close)
        target = host.authority().encode()
        writer.write(_head(b"CONNECT", target, [(b"Host", target), *_login(proxy)]))
        status = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")[0].partition(b" ")[2]
        if not status.startswith(b"2"):
            raise OSError(f"the Machine's proxy answered {status[:80].decode(errors='replace')}")
        on_failure.pop_all()
    return Upstream(host, reader, writer)


async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Copy until the source ends, and pass its end on."""
    try:
        while data := await source.read(CHUNK):
            sink.write(data)
            await sink.drain()
        if sink.can_write_eof():
            return sink.write_eof()
    except (OSError, RuntimeError):  # uvloop raises the latter on a closed transport
        pass
    return sink.close()


def _login(proxy: SplitResult) -> list[Header]:
    login = outbound.proxy_login(proxy)
    return [(b"Proxy-Authorization", b"Basic " + b64encode(":".join(login).encode()))] if login else []


def _head(method: bytes, target: bytes, headers: Iterable[Header]) -> bytes:
    return b"%s %s HTTP/1.1\r\n%s\r\n" % (method, target, b"".join(b"%s: %s\r\n" % each for each in headers))
