"""The model gateway: the one way from a sandbox to a Credential's endpoint. It holds the key, and meters."""

import asyncio
import json
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import dataclass, replace
from typing import Protocol
from urllib.parse import urlsplit

import h11
import httpx

from dispatch.runner.gateway import bodies, calls
from dispatch.runner.gateway.bill import Bill
from dispatch.runner.gateway.calls import CallRefused, ModelCall, Route
from dispatch.runner.gateway.client import Header, RequestRefused, SandboxClient, end_to_end, origin_form
from dispatch.runner.gateway.downloads import METHOD_IN_QUERY, REROUTING
from dispatch.runner.gateway.hosts import Host
from dispatch.runner.gateway.keys import KeyExchange
from dispatch.runner.gateway.meter import CallMeter
from dispatch.runner.gateway.prices import PriceList
from dispatch.runner.gateway.provider import Provider
from dispatch.runner.gateway.usage import UsageReader
from dispatch.runner.spec import Prices

MAX_BODY = 50 << 20
MAX_IN_FLIGHT = 16
"""Further calls wait. This bounds how far a budget can be overshot."""
UNREAD_ROOM = 8 << 20
"""Bytes of an answer that are kept for a caller who does not read, so that its usage is still reached."""
MAX_ERROR = 4000
MAX_NOTES = 10
CLAUDE_LOOKUPS = ("/api/hello", "/api/claude_code/")
"""Claude Code asks for these as it starts, and does without."""
AMBIGUOUS = frozenset({403, *range(500, 600)}) - {503, 529}
"""Statuses that may be about one request, or about the provider and the key. The two others mean overload."""
PROBE_TIMEOUT = 10
MAKERS = ("api.anthropic.com", "api.openai.com")


class CallObserver(Protocol):
    def answered(self) -> None: ...

    def failed(self, status: int | None, text: str, *, serves_others: bool = False) -> None:
        """With no status, the provider could not be reached.

        `serves_others` says that it answered a small call just after it had failed this one.
        """

    def refused_for_budget(self) -> None: ...


@dataclass(frozen=True)
class Outgoing:
    method: bytes
    target: bytes
    headers: list[Header]
    route: Route | None
    model: str = ""
    """Known once the body of a model call has been read."""


class ModelGateway:
    def __init__(
        self,
        endpoint: str,
        exchange: KeyExchange | None,
        own_prices: Prices | None,
        bill: Bill,
        observer: CallObserver,
        note: Callable[[str], None],
        *,
        model_calls_only: bool,
    ) -> None:
        """Without `model_calls_only` other protocols pass too, unless the program begins with a known one."""
        self.host = Host.parse(endpoint)
        self.uses_tls = urlsplit(endpoint).scheme == "https"
        self._base_path = urlsplit(endpoint).path.rstrip("/")
        self._provider = Provider(endpoint)
        self._exchange = exchange
        self._prices = PriceList(own_prices, endpoint, self._note)
        self._bill = bill
        self._observer = observer
        self._on_note = note
        self._noted: set[str] = set()
        self._model_calls_only = model_calls_only or self.host.name in MAKERS
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._huge = asyncio.Lock()
        self._connections: set[asyncio.Task[None]] = set()
        self._closed = False

    async def serve(self, client: SandboxClient, request: h11.Request | None) -> None:
        """Answer a connection's requests, from this one on."""
        task = asyncio.create_task(self._serve(client, request))
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)
        await task

    async def close(self) -> None:
        """Calls in flight are cut, and charged."""
        self._closed = True
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)
        await self._provider.close()

    async def _serve(self, client: SandboxClient, request: h11.Request | None) -> None:
        client.writer.transport.set_write_buffer_limits(UNREAD_ROOM)
        try:
            while request and not self._closed:
                outgoing = self._admit(request)
                async with self._in_flight, AsyncExitStack() as turn:
                    await self._pass(client, outgoing, await self._body(client, turn))
                request = await client.request() if client.stays_open else None
        except RequestRefused as refusal:
            if isinstance(refusal, CallRefused):
                self._note(f"Refused a request to the model. {refusal}")
            kind = "api_error" if refusal.status >= 500 else "invalid_request_error"
            error = {"type": "error", "error": {"type": kind, "message": str(refusal)}}
            await client.refuse(refusal.status, json.dumps(error), "application/json")

    async def _body(self, client: SandboxClient, turn: AsyncExitStack) -> bytes:
        """Huge ones pass one at a time, so that a Run cannot fill the server's memory with them."""
        pieces, size = [], 0
        async for piece in client.pieces():
            if size <= bodies.HUGE_BODY < size + len(piece):
                await turn.enter_async_context(self._huge)
            pieces.append(bytes(piece))
            size += len(piece)
            if size > MAX_BODY:
                raise RequestRefused(413, f"Hostler passes on at most {MAX_BODY >> 20} MB with a call.")
        # Joining `bytes` lets go of the GIL.
        return await asyncio.to_thread(b"".join, pieces) if size > bodies.LARGE_BODY else b"".join(pieces)

    def _admit(self, request: h11.Request) -> Outgoing:
        method, target = request.method, origin_form(request.target)
        path = target.partition(b"?")[0].decode()
        route = (
            None if METHOD_IN_QUERY.search(target) else calls.route(method.decode(), path, self._base_path)
        )
        if route is None and (self._model_calls_only or calls.is_of_these_protocols(path)):
            if method in (b"GET", b"HEAD") and path.startswith(CLAUDE_LOOKUPS):
                raise RequestRefused(404, "Hostler passes on only model calls.")
            raise CallRefused(f"is {method.decode()[:10]} {path[:80]}")
        headers = [each for each in end_to_end(request.headers.raw_items()) if not REROUTING.search(each[0])]
        if route and any(name.lower() == b"content-encoding" for name, _ in headers):
            raise CallRefused("is compressed")
        if self._exchange:
            target, headers, has_token = self._exchange.outward(target, headers)
            if not has_token and method not in (b"GET", b"HEAD"):
                raise RequestRefused(401, "This is not the key that Hostler gave to this Run.")
        headers = [each for each in headers if each[0].lower() != b"accept-encoding"]
        return Outgoing(method, target, [*headers, (b"Accept-Encoding", b"identity")], route)

    async def _pass(self, client: SandboxClient, outgoing: Outgoing, body: bytes) -> None:
        route = outgoing.route
        if route is None or route == "listing":
            if outgoing.method not in (b"GET", b"HEAD"):
                self._bill.has_unmetered_calls = True
            return await self._relay(client, await self._send(outgoing, body), outgoing)
        call = await bodies.read_call(body)
        if route == "counting":
            return await self._relay(client, await self._send(outgoing, body), outgoing)
        await self._prices.load()
        if self._bill.cost_usd >= self._bill.budget_usd:
            self._observer.refused_for_budget()
            raise RequestRefused(402, "Hostler has stopped this Run, since its budget is spent.")
        unasked = route == "chat" and call.streams and not call.asks_for_usage
        meter = CallMeter(call, UsageReader(route, len(body), hides_usage=unasked), self._prices, self._bill)
        sent = await asyncio.to_thread(calls.asking_for_usage, body) if unasked else body
        try:
            answer = await self._send(outgoing, sent)
            if unasked and answer.status_code in (400, 422):  # not every server knows that option
                await answer.aclose()
                answer = await self._send(outgoing, body)
        except asyncio.CancelledError:
            if not call.streams:  # the provider may be far into an answer that it sends whole
                meter.settle()
            raise
        self._model_calls_only |= answer.is_success and not self._bill.has_unmetered_calls
        outgoing = replace(outgoing, model=call.model)
        return await self._relay(client, answer, outgoing, meter if answer.is_success else None)

    async def _send(self, outgoing: Outgoing, body: bytes) -> httpx.Response:
        try:
            return await self._provider.send(outgoing.method, outgoing.target, outgoing.headers, body)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise RequestRefused(502, self._unreachable(error)) from None

    def _unreachable(self, error: Exception) -> str:
        reason = self._inward(str(error).encode()).decode() or type(error).__name__
        text = f"{self.host.entry()} does not answer ({reason})."
        self._observer.failed(None, text)
        return text

    async def _relay(
        self,
        client: SandboxClient,
        answer: httpx.Response,
        outgoing: Outgoing,
        meter: CallMeter | None = None,
    ) -> None:
        """An answer is read to its end even if the caller hangs up, since its usage comes last."""
        headers = [
            (name, self._inward(value))
            for name, value in end_to_end(answer.headers.raw)
            if name.lower() != b"content-encoding"
        ]
        held = start = b""
        try:
            async with aclosing(answer):
                reason = httpx.codes.get_reason_phrase(answer.status_code).encode()
                client.send(h11.Response(status_code=answer.status_code, headers=headers, reason=reason))
                async for piece in answer.aiter_bytes():
                    data, held = self._exchange.split(held + piece) if self._exchange else (piece, b"")
                    start += data[: MAX_ERROR - len(start)]
                    await client.pass_on(meter.feed(data) if meter else data)
            rest = meter.end(held) if meter else held
        except httpx.HTTPError as error:
            self._unreachable(error)
            return client.writer.transport.abort()
        finally:
            if meter:
                meter.settle()
        if outgoing.method == b"POST" and outgoing.route != "counting":
            await self._observe(outgoing, answer.status_code, start, meter)
        await client.pass_on(rest)
        return client.send(h11.EndOfMessage())

    async def _observe(self, outgoing: Outgoing, status: int, start: bytes, meter: CallMeter | None) -> None:
        error = (status, start.decode(errors="replace")) if status >= 400 else meter and meter.usage.error
        if not error:
            return self._observer.answered()
        serves_others = False
        try:
            serves_others = error[0] in AMBIGUOUS and await self._probe(outgoing)
        finally:  # also if the program gives up meanwhile
            self._observer.failed(*error, serves_others=serves_others)

    async def _probe(self, failed: Outgoing) -> bool:
        """Whether the provider answers the smallest call to the same model. That is charged too."""
        route = failed.route
        if route is None or route == "listing" or route == "counting":
            return False
        if not (body := calls.smallest_call(route, failed.model)):
            return False
        call = ModelCall(failed.model, streams=False, asks_for_usage=False, fast=False)
        meter = CallMeter(call, UsageReader(route, len(body)), self._prices, self._bill)
        target = failed.target.replace(b"/responses/compact", b"/responses")
        with suppress(httpx.HTTPError, TimeoutError):
            async with (
                asyncio.timeout(PROBE_TIMEOUT),
                aclosing(await self._provider.send(b"POST", target, failed.headers, body)) as answer,
            ):
                if answer.is_success:
                    meter.end(await answer.aread())
                    meter.settle()
                    return meter.usage.error is None
        return False

    def _inward(self, data: bytes) -> bytes:
        return self._exchange.inward(data) if self._exchange else data

    def _note(self, text: str) -> None:
        if text not in self._noted and len(self._noted) < MAX_NOTES:
            self._noted.add(text)
            self._on_note(text)
