"""Serving an ASGI app on a socket, and letting go of it promptly."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from dispatch.refusal import Refusal

GRACE = 1  # seconds for requests in flight; an event stream never ends by itself
BACKLOG = 2048


def listen(address: str, setting: str = "server.listen") -> socket.socket:
    """Opens the listening socket. A refusal advises changing `setting`."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(port)), family=family, backlog=BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            message = f"another program listens on {address}; stop it, or change {setting}"
            raise Refusal("port_busy", message) from None
        message = f"cannot listen on {address}: {error.strerror}; change {setting}"
        raise Refusal("cannot_listen", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """Where a client on this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    # Not `Server.serve()`, which takes over the signals, polls ten times a second and waits for streams.
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_keep_alive=75,  # longer than a proxy's, so that it never reuses a closing connection
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    try:
        yield
    finally:
        await _stop_accepting(server, listener)
        await _close(server.server_state)


async def _stop_accepting(server: uvicorn.Server, listener: socket.socket) -> None:
    """A connection that was just accepted reaches uvicorn a few turns later, and would be left open."""
    asyncio.get_running_loop().remove_reader(listener)
    await asyncio.sleep(0)  # asyncio cannot finish accepting once its server is closed
    for accepting in server.servers:
        accepting.close()
    await asyncio.sleep(0)


async def _close(state: ServerState) -> None:
    for connection in list(state.connections):
        connection.shutdown()
    await _grace(state.tasks)
    for connection in list(state.connections):
        connection.transport.abort()
    await _grace(state.tasks)
    for task in state.tasks:
        task.cancel()
    await _grace(state.tasks)


async def _grace(requests: set[asyncio.Task[None]]) -> None:
    if requests:
        await asyncio.wait(requests, timeout=GRACE)
