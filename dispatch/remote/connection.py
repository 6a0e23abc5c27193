"""Connecting to Temporal, the same from the server and from a worker."""

import asyncio
import contextlib

import structlog
from temporalio.client import Client
from temporalio.service import HttpConnectProxyConfig, TLSConfig
from temporalio.worker import Worker

from dispatch.remote.messages import Address
from frontier import outbound

log = structlog.get_logger()
DEADLINE = 5


async def connect(engine: Address, identity: str) -> Client:
    """Raises RuntimeError or TimeoutError. Once made, a client reconnects by itself."""
    key = engine.api_key.read()
    tls = engine.tls or bool(key)
    async with asyncio.timeout(DEADLINE):
        return await Client.connect(
            engine.address,
            namespace=engine.namespace,
            tls=TLSConfig(server_root_ca_cert=outbound.authorities()) if tls else False,
            http_connect_proxy_config=_proxy(engine.address) if tls else None,
            api_key=key,
            identity=identity,
        )


def _proxy(address: str) -> HttpConnectProxyConfig | None:
    host, _, port = address.rpartition(":")
    if (proxy := outbound.proxy_for("https", host.strip("[]"), int(port))) is None:
        return None
    return HttpConnectProxyConfig(f"{proxy.hostname}:{proxy.port or 80}", outbound.proxy_login(proxy))


def keep_polling(worker: Worker) -> asyncio.Task[None]:
    """The task ends only when the worker is shut down, or has failed for good."""

    async def poll() -> None:
        try:
            await worker.run()
        except Exception as error:
            log.warning("Temporal refused this worker", error=str(error))

    return asyncio.create_task(poll())


async def stop_polling(worker: Worker, polling: asyncio.Task[None]) -> None:
    with contextlib.suppress(TimeoutError):  # a shutdown waits for a Temporal that may be down
        async with asyncio.timeout(DEADLINE):
            if not polling.done():
                await worker.shutdown()
    polling.cancel()
