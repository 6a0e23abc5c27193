"""The model gateway with no sandbox around it, before a provider that answers as a test says."""

import asyncio
import contextlib
import json
import socket

import httpx
from starlette.applications import Starlette
from starlette.responses import StreamingResponse
from starlette.routing import Route

from dispatch.runner.gateway.hosts import Host
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.gateway.rules import NetworkRules
from dispatch.runner.harness.base import Assignment
from dispatch.runner.harness.progress import Progress
from dispatch.runner.harness.provider import behind_gateway
from dispatch.runner.spec import AgentSpec
from tests.model import Model
from tests.world.clock import MovableClock

KEY = "sk-ant-api03-made-up-0123456789"
CALL = {"model": "small", "stream": True, "messages": []}
PRICES = {"input": 1e3, "output": 1e3}
"""A thousand tokens cost a dollar."""


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


OPENING = event(type="message_start", message={"usage": {"input_tokens": 250}})
CLOSING = event(type="message_delta", usage={"output_tokens": 750})


def streamed(*parts):
    """Each part is bytes to send, an Event to wait for, or an exception that breaks the connection."""

    async def body():
        for part in parts:
            if isinstance(part, Exception):
                raise part
            if isinstance(part, asyncio.Event):
                await part.wait()
            else:
                yield part

    return lambda _: StreamingResponse(body(), media_type="text/event-stream")


class Provider(Model):
    def __init__(self):
        super().__init__()
        self.answer = streamed(OPENING, CLOSING)
        self.asgi = Starlette(routes=[Route("/{path:path}", self._answer, methods=["GET", "POST"])])

    async def _answer(self, request):
        await request.body()
        self.requests.append(request)
        self._changed()
        return self.answer(request)


class Inside:
    """What a sandbox has of one prompt's gateway."""

    def __init__(self, assignment, progress, events, http):
        self.token, self.url, self.proxy = assignment.key, assignment.base_url, assignment.proxy
        self.clock = assignment.clock
        self.progress = progress
        self.events = events
        self.http = http

    def request(self, path="/v1/messages", body=CALL, headers=None, method="POST"):
        headers = {"x-api-key": self.token} if headers is None else headers
        return self.http.build_request(method, self.url + path, json=body, headers=headers)

    async def call(self, *args, **more):
        return await self.http.send(self.request(*args, **more))


@contextlib.asynccontextmanager
async def open_gateway(endpoint, *, budget_usd=100, hosts=(), key=KEY, **agent):
    models = [Host.parse(endpoint)] if endpoint else []
    proxy, events = EgressProxy(NetworkRules([*map(Host.parse, hosts)], models=models)), []
    await proxy.serve(socket.create_server(("127.0.0.1", 0)), None)
    agent = {"credential": "main", "harness": "command", "base_url": endpoint, "prices": PRICES} | agent
    assignment = Assignment(
        agent=AgentSpec(**agent),
        key=key,
        launch=None,
        proxy=proxy,
        checkout=None,
        agent_files=None,
        issue="",
        prompt="",
        budget_usd=budget_usd,
        report=events.append,
        stop=asyncio.Event(),
        clock=MovableClock(),
    )
    progress = Progress(assignment)
    try:
        async with (
            httpx.AsyncClient(verify=False, trust_env=False, timeout=60) as http,
            behind_gateway(assignment, progress) as keyless,
        ):
            yield Inside(keyless, progress, events, http)
    finally:
        await proxy.close()
