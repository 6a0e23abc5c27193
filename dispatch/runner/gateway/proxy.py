"""The sandbox's only way out: an HTTP proxy, and direct doors to the loopback ports that `hosts` names."""

import asyncio
import os
import socket
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import h11

from dispatch.runner.gateway import authority, downloads, upstream
from dispatch.runner.gateway.client import CHUNK, RequestRefused, SandboxClient, end_to_end
from dispatch.runner.gateway.hosts import HTTP, HTTPS, LOOPBACK, PRIVATE_LINE, Host, allowing_line
from dispatch.runner.gateway.model import ModelGateway
from dispatch.runner.gateway.rules import Access, NetworkRules, scopes_of
from dispatch.runner.gateway.upstream import Upstream, pump
from frontier import outbound

__all__ = ["EgressProxy", "Host", "Incident", "allowing_line"]

MAX_CONNECTIONS = 128
DEADLINE = 30
LOOKUP_BEHIND_PROXY = 2
"""Seconds for a look-up that only serves to judge a name. Behind a proxy there may be no DNS."""
TCP_LISTEN = "0A"
PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
Incident = Literal["used", "unlisted", "private", "internal", "write", "unreachable"]
"""What became of a connection: `setup` used a public host, it was refused for that reason, or it failed."""


def _listening_ports() -> set[int]:
    tables = (path for path in (Path("/proc/net/tcp"), Path("/proc/net/tcp6")) if path.exists())
    rows = (line.split() for table in tables for line in table.read_text().splitlines())
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == TCP_LISTEN}


def _destination(request: h11.Request) -> tuple[Host, bytes | None]:
    """Where a proxy request goes, and its path there, which a tunnel does not have."""
    target = request.target.decode(errors="replace")
    try:
        if request.method == b"CONNECT":
            name, port = Host.parse(target)
            return Host(name, port or HTTPS), None
        if not target.lower().startswith("http://"):
            raise ValueError("only http:// addresses and CONNECT are proxied")
        url = urlsplit(target)
        return Host.parse(target), f"{url.path or '/'}{'?' * bool(url.query)}{url.query}".encode()
    except ValueError as error:
        raise RequestRefused(400, str(error)) from None


async def _splice(client: SandboxClient, outside: Upstream) -> None:
    outside.writer.write(client.unread())
    await asyncio.gather(pump(client.reader, outside.writer), pump(outside.reader, client.writer))


async def _pass_whole(client: SandboxClient, outside: Upstream, request: h11.Request, path: bytes) -> None:
    """Send on one plain request and nothing after it, which the Machine's proxy could take elsewhere."""
    chunked = (b"transfer-encoding", b"chunked") in request.headers
    framing = [
        each
        for each in request.headers
        if each[0] == (b"transfer-encoding" if chunked else b"content-length")
    ]
    headers = [*end_to_end(request.headers.raw_items()), *framing, (b"Connection", b"close")]
    outside.send_head(request.method, path, headers)
    async for piece in client.pieces():
        outside.writer.write(b"%x\r\n%s\r\n" % (len(piece), piece) if chunked else piece)
        await outside.writer.drain()
    if chunked:
        outside.writer.write(b"0\r\n\r\n")


class EgressProxy:
    """With no arguments it allows nothing."""

    def __init__(
        self,
        rules: NetworkRules | None = None,
        report: Callable[[Incident, Host, str], None] = lambda *_: None,
    ) -> None:
        self._rules = rules or NetworkRules()
        self._report = report
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()
        self._gateway: ModelGateway | None = None
        self.port = 0
        """Where it listens, on the sandbox's loopback. A plain request there is for the model."""

    @property
    def listed(self) -> Collection[Host]:
        return self._rules.hosts

    @contextmanager
    def leading_to(self, gateway: ModelGateway) -> Iterator[None]:
        self._gateway = gateway
        try:
            yield
        finally:
            self._gateway = None

    def doors(self) -> dict[str, Host]:
        """Loopback addresses that lead, inside the sandbox, to the same address outside."""
        doors: dict[str, Host] = {}
        for host in (*self._rules.hosts, *self._rules.models):
            if host.is_loopback:
                names = ("127.0.0.1", "::1") if host.name == "localhost" else (host.name,)
                ports = [host.port] if host.port else _listening_ports()
                doors |= {f"{name}:{port}": Host(host.name, port) for name in names for port in ports}
        return doors

    def variables(self, port: int, authorities: Path) -> dict[str, str]:
        """What tells programs of the proxy, and of the folder from `authority.write`."""
        # Loopback is the sandbox's own, for its services and its doors.
        proxy = f"http://127.0.0.1:{port}"
        names = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(LOOPBACK)}
        names |= {name.upper(): value for name, value in names.items()}
        names |= {"NODE_USE_ENV_PROXY": "1", "YARN_HTTP_PROXY": proxy, "YARN_HTTPS_PROXY": proxy}
        if self._rules.downloads or self._rules.any_public_host:
            # npm would post the list of what it installed, and be refused.
            names["npm_config_audit"] = "false"
            names |= dict.fromkeys(authority.OVERRIDING_VARIABLES, str(authorities / authority.ALL))
        return names | authority.variables(authorities)

    async def serve(self, listener: socket.socket, door: Host | None) -> None:
        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self._connections) >= MAX_CONNECTIONS:
                writer.close()
                return
            # asyncio sets this only on sockets that it made itself.
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            task = asyncio.create_task(self._attend(SandboxClient(reader, writer), door))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)
            task.add_done_callback(lambda _: writer.close())

        if door is None:
            self.port = listener.getsockname()[1]
        self._servers.append(await asyncio.start_server(accept, sock=listener, limit=CHUNK))

    async def close(self) -> None:
        for server in self._servers:
            server.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    async def _attend(self, client: SandboxClient, door: Host | None) -> None:
        # uvloop raises RuntimeError on a transport that has closed.
        with suppress(OSError, RuntimeError, h11.ProtocolError):
            if door and not self._is_model(door):
                outside = await upstream.connect_directly(door, await upstream.resolve(door))
                with closing(outside.writer):
                    return await _splice(client, outside)
            try:
                await (self._to_model(client, door) if door else self._proxy(client))
            except RequestRefused as refusal:
                await client.refuse(refusal.status, str(refusal))
            except h11.RemoteProtocolError as error:
                await client.refuse(400, f"This is no HTTP request: {error}")

    async def _proxy(self, client: SandboxClient) -> None:
        async with asyncio.timeout(DEADLINE):
            request = await client.request()
        if request is None:
            return None
        own = Host("127.0.0.1", self.port)
        host, path = (own, request.target) if request.target.startswith(b"/") else _destination(request)
        if own.covers(host) or self._is_model(host):
            if path is not None:
                return await self._open_gateway().serve(client, request)
            self._open_gateway()
            client.accept_tunnel()
            return await self._to_model(client, host)
        if (access := self._rules.access(host, tunnel=path is None)) is None:
            self._report("unlisted", host, "")
            raise RequestRefused(403, f"{host.entry()} is not among this Project's hosts.")
        outside = await self._connect(host, access, tunnel=path is None)
        try:
            await self._relay(client, outside, access, request, path)
        except downloads.WriteRefused:
            self._report("write", host, "")
            raise
        finally:
            outside.writer.close()

    def _is_model(self, host: Host) -> bool:
        models = (*self._rules.models, *([self._gateway.host] if self._gateway else ()))
        return any(model.covers(host) for model in models)

    def _open_gateway(self) -> ModelGateway:
        if self._gateway is None:
            raise RequestRefused(403, "The model can be called only while the agent is at work.")
        return self._gateway

    async def _to_model(self, client: SandboxClient, host: Host) -> None:
        """Serve a connection that the program believes to be with the model's own host."""
        gateway = self._open_gateway()
        if gateway.uses_tls and gateway.host.covers(host):
            await client.end_tls(host.name)
        await gateway.serve(client, await client.request())

    async def _relay(
        self,
        client: SandboxClient,
        outside: Upstream,
        access: Access,
        request: h11.Request,
        path: bytes | None,
    ) -> None:
        if path is not None:
            if access == "download":
                await downloads.pass_request(client, outside, request, path, last=True)
            else:
                await _pass_whole(client, outside, request, path)
            return await pump(outside.reader, client.writer)
        client.accept_tunnel()
        if access != "download":
            return await _splice(client, outside)
        if outside.host.port != HTTP:
            await client.end_tls(outside.host.name)
        return await downloads.relay(client, outside)

    async def _connect(self, host: Host, access: Access, *, tunnel: bool) -> Upstream:
        try:
            async with asyncio.timeout(DEADLINE):
                outside = await self._dial(host, access, tunnel=tunnel)
                if access == "download" and tunnel and host.port != HTTP:
                    await outside.start_tls()
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError) as error:
            reason = str(error) or "it did not answer"
            self._report("unreachable", host, reason)
            raise RequestRefused(502, f"{host.entry()} could not be reached: {reason}") from None
        if access == "public":
            self._report("used", host, "")
        return outside

    async def _dial(self, host: Host, access: Access, *, tunnel: bool) -> Upstream:
        scheme = "https" if tunnel and host.port != HTTP else "http"
        proxy = outbound.proxy_for(scheme, host.name, host.port or HTTPS)
        addresses: list[str] = []
        if proxy is None:
            addresses = await upstream.resolve(host)
        elif access != "listed":
            with suppress(OSError):
                async with asyncio.timeout(LOOKUP_BEHIND_PROXY):
                    addresses = await upstream.resolve(host)
        if scope := self._rules.forbidden(access, scopes_of(host.name, addresses)):
            self._report("private" if scope == "private" else "internal", host, "")
            place = f"a private address, which needs {PRIVATE_LINE}" if scope == "private" else "this Machine"
            raise RequestRefused(403, f"{host.entry()} leads to {place}.")
        if proxy is None:
            return await upstream.connect_directly(host, addresses)
        return await upstream.connect_by_proxy(host, proxy, tunnel=tunnel)


def machine_variables(authorities: Path) -> dict[str, str]:
    """For a sandbox on the Machine's own network: the Machine's proxy, and its certificate authorities."""
    proxies = {name: value for name, value in os.environ.items() if name.lower() in PROXY_VARIABLES}
    return proxies | authority.variables(authorities)
