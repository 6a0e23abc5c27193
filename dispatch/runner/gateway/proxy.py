"""The sandbox's only way out: a proxy, and direct doors to loopback ports, for the allowed hosts alone."""

import asyncio
import json
import re
import socket
from collections.abc import Callable, Coroutine, Iterable
from contextlib import closing, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

HOST = re.compile(r"(\*\.)?[\w.-]{1,253}|[0-9a-f:]{2,39}", re.ASCII)
PORTS = {"http": 80, "https": 443}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HOP_HEADERS = (b"connection:", b"proxy-connection:", b"proxy-authorization:", b"keep-alive:")
MAX_CONNECTIONS = 128
MAX_REFUSALS = 20
DEADLINE = 30
TCP_LISTEN = "0A"
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def _ip(host: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def is_internal(host: str) -> bool:
    """This Machine itself, or a cloud's metadata service."""
    address = _ip(host)
    return address is not None and (address.is_loopback or address.is_link_local or address.is_unspecified)


def _listening_ports() -> set[int]:
    tables = (path for path in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if path.exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == TCP_LISTEN}


class Host(NamedTuple):
    name: str
    port: int | None
    """None is any port."""

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Reads `host`, `host:port`, `*.domain` or a URL."""
        text = text.strip()
        with suppress(ValueError):
            url = urlsplit(
                text if "://" in text else f"//[{text}]" if ":" in text and _ip(text) else f"//{text}"
            )
            name = (url.hostname or "").removesuffix(".").encode("idna").decode()
            if HOST.fullmatch(name):
                return cls(name, url.port or PORTS.get(url.scheme))
        raise ValueError(f'{text!r} is not a host; write "host", "host:port" or "*.domain"')

    def covers(self, other: "Host") -> bool:
        named = other.name.endswith(self.name[1:]) if self.name.startswith("*.") else other.name == self.name
        return self.port in (None, other.port) and (named or {self.name, other.name} <= set(LOOPBACK))

    def entry(self) -> str:
        """As it would be written in `hosts`."""
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in (None, *PORTS.values()) else f"{name}:{self.port}"


def allowing_line(hosts: Iterable[str], refused: Iterable[str]) -> str:
    """The Project's `hosts` line, with these added."""
    return f"hosts = {json.dumps(list(dict.fromkeys((*hosts, *refused))))}"


async def _pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    try:
        while data := await source.read(1 << 16):
            sink.write(data)
            await sink.drain()
        sink.write_eof()
    except (OSError, RuntimeError):
        sink.close()


async def _splice(inside: Streams, outside: Streams) -> None:
    with closing(outside[1]):
        await asyncio.gather(_pump(inside[0], outside[1]), _pump(outside[0], inside[1]))


def _answer(writer: asyncio.StreamWriter, status: str, text: str) -> None:
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(text.encode()) + 1}\r\nConnection: close\r\n\r\n"
    writer.write(f"{head}{text}\n".encode())


def _read_request(head: bytes) -> tuple[Host, bytes | None]:
    """Where a proxy request goes, and what to send there first; None for a tunnel."""
    line, *headers = head.removesuffix(b"\r\n\r\n").split(b"\r\n")
    method, target, version = line.decode("ascii").split()
    if method == "CONNECT":
        name, port = Host.parse(target)
        return Host(name, port or 443), None
    if not target.lower().startswith("http://"):
        raise ValueError("only http:// addresses and CONNECT are proxied")
    url = urlsplit(target)
    first = f"{method} {url._replace(scheme='', netloc='').geturl() or '/'} {version}".encode()
    kept = (header for header in headers if not header.lower().startswith(HOP_HEADERS))
    return Host.parse(target), b"\r\n".join((first, *kept, b"Connection: close", b"", b""))


class EgressProxy:
    def __init__(self, allowed: Iterable[str], on_refusal: Callable[[str], None]) -> None:
        self._allowed = [Host.parse(text) for text in allowed]
        self._on_refusal = on_refusal
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()
        self.refused: list[str] = []

    def doors(self) -> dict[str, Host]:
        """Loopback addresses that lead, inside the sandbox, to the same address outside."""
        doors: dict[str, Host] = {}
        for host in self._allowed:
            address = _ip(host.name)
            if host.name == "localhost" or (address and address.is_loopback):
                names = (host.name,) if address else ("127.0.0.1", "::1")
                ports = [host.port] if host.port else _listening_ports()
                doors |= {f"{name}:{port}": Host(host.name, port) for name in names for port in ports}
        return doors

    def variables(self, port: int) -> dict[str, str]:
        # Loopback is the sandbox's own, for its services and its doors.
        proxy = f"http://127.0.0.1:{port}"
        names = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(LOOPBACK)}
        return names | {name.upper(): value for name, value in names.items()} | {"NODE_USE_ENV_PROXY": "1"}

    async def serve(self, listener: socket.socket, door: Host | None) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self._connections) >= MAX_CONNECTIONS:
                writer.close()
                return
            self._track(self._attend((reader, writer), door), writer)

        self._servers.append(await asyncio.start_server(accept, sock=listener))

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _track(self, work: Coroutine[Any, Any, None], writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(work)
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _attend(self, inside: Streams, door: Host | None) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            if door:
                await _splice(inside, await self._connect(door))
            else:
                await self._proxy(inside)

    async def _proxy(self, inside: Streams) -> None:
        reader, writer = inside
        try:
            async with asyncio.timeout(DEADLINE):
                host, request = _read_request(await reader.readuntil(b"\r\n\r\n"))
        except ValueError as error:
            return _answer(writer, "400 Bad Request", str(error))
        if not any(rule.covers(host) for rule in self._allowed):
            self._refuse(host.entry())
            return _answer(writer, "403 Forbidden", f"{host.entry()} is not among this Project's hosts.")
        try:
            outside = await self._connect(host)
        except (OSError, UnicodeError) as error:
            return _answer(writer, "502 Bad Gateway", f"{host.entry()} could not be reached: {error}")
        if request is None:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            outside[1].write(request)
        return await _splice(inside, outside)

    def _refuse(self, entry: str) -> None:
        if entry not in self.refused and len(self.refused) < MAX_REFUSALS:
            self.refused.append(entry)
            self._on_refusal(entry)

    async def _connect(self, host: Host) -> Streams:
        async with asyncio.timeout(DEADLINE):
            reader, writer = await asyncio.open_connection(host.name, host.port)
        by_name = any(rule.covers(host) and not rule.name.startswith("*") for rule in self._allowed)
        if not by_name and is_internal(writer.get_extra_info("peername")[0]):
            writer.close()
            raise OSError("it leads to this Machine, which a wildcard does not allow")
        return reader, writer
