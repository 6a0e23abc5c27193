"""The stand-in as tests use it: GitHub's state, served on a loopback port in the current event loop."""

import asyncio
import logging
import time

import uvicorn

from tests.standin import rest  # noqa: F401 (these register their routes)
from tests.standin.faults import Faults, Hook, in_series
from tests.standin.graph import endpoint  # noqa: F401
from tests.standin.model.hub import Hub
from tests.standin.web import control, images, pages, transport  # noqa: F401
from tests.standin.web.gateway import Gateway
from tests.standin.webhooks import Webhooks

log = logging.getLogger(__name__)


class StandIn(Hub):
    def __init__(self, folder, clock, *, strict=True, port=0):
        super().__init__(folder, clock)
        self.strict, self.port = strict, port
        self.faults = Faults()
        self.webhooks = Webhooks(self)
        self.tunnels = {}
        """For a public address in the App's hook URL, the loopback address that stands behind it."""
        self.codes = {}
        self.calls, self.violations, self.hooks_before, self.hooks_after = [], [], [], []
        self.requests = {"total": 0, "charged": 0}

    async def __aenter__(self):
        quiet = {"log_config": None, "access_log": False, "server_header": False, "date_header": False}
        plain = {"interface": "asgi3", "lifespan": "off", "ws": "none", "proxy_headers": False}
        config = uvicorn.Config(Gateway(self), port=self.port, timeout_keep_alive=86_400, **quiet, **plain)
        config.load()
        self.loop = asyncio.get_running_loop()
        # Server.serve() would take over the process's signals and poll for its own end.
        self.server = uvicorn.Server(config)
        self.server.lifespan = config.lifespan_class(config)
        await self.server.startup()
        self.port = self.server.servers[0].sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        state = self.server.server_state
        self.server.servers[0].close()
        for connection in list(state.connections):
            connection.transport.abort()
        await asyncio.sleep(0)
        for task in state.tasks:
            task.cancel()
        await asyncio.gather(*state.tasks, return_exceptions=True)
        await self.webhooks.close()

    def emit(self, installation, event, action, by, /, **details):
        self.webhooks.emit(installation, event, action, by, details)

    def complain(self, about, complaints):
        for complaint in complaints:
            if (violation := f"{about}: {complaint}") not in self.violations:
                self.violations.append(violation)
                log.error("%s", violation)

    def before(self, method, pattern, action, times=1):
        self.hooks_before.append(Hook(method, pattern, action, times))
        return self.hooks_before[-1]

    def after(self, method, pattern, action, times=1):
        self.hooks_after.append(Hook(method, pattern, action, times))
        return self.hooks_after[-1]

    async def delivered(self):
        await self.webhooks.delivered()

    @property
    def busy(self):
        return self.webhooks.busy

    @property
    def deliveries(self):
        return self.webhooks.log

    @property
    def writes(self):
        return [call for call in self.calls if call.write]

    def round_trips(self, since, until=None):
        until = time.monotonic() if until is None else until
        return in_series(
            call for call in self.calls if call.ended and since <= call.started <= call.ended <= until
        )
