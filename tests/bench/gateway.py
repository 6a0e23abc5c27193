"""What the gateway adds to a model call, and to downloads, beside the same requests made directly.

Three processes: an HTTPS server on loopback that stands for both the provider and a registry, the gateway,
and a client on Python's `http.client`. The server answers at once, so any wait is the gateway's.

- A call's first byte: 200 calls each way, in turn, on connections that are kept. The body is a conversation
  of tool calls with results of 2 kB. The figure is the p95 through the gateway less the median without it.
- Buffering: the server sends one event and waits 50 ms. The figure is how late that event arrives.
- Stalls: the longest gap in a timer of 1 ms on the gateway's event loop, while it passes the largest call
  that it checks itself, which is full of small values, and calls of 48 MB.
- Downloads: one file of 256 MB, and 1,000 of 20 kB over 16 connections; medians of 3. Hostler ends the TLS.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import ssl
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import trustme
import uvloop

from bot import garbage
from dispatch.runner.gateway import authority
from dispatch.runner.gateway.bodies import HUGE_BODY
from dispatch.runner.gateway.hosts import Host
from dispatch.runner.gateway.proxy import EgressProxy
from dispatch.runner.gateway.rules import NetworkRules
from tests.bench.apart import apart
from tests.bench.figures import Figure, percentile
from tests.runner.gateway import CLOSING, OPENING, open_gateway

CALLS, LARGE, SMALL, FILES, PARALLEL = 200, 256 << 20, 20_000, 1000, 16
BODIES = {"100 kB": 100_000, "800 kB, a full context": 800_000}


class LoopbackDownloads(NetworkRules):
    def forbidden(self, access, scopes):
        """The registry is on loopback here, where a real download host may never be."""


def serve(listener, certificate):
    block = os.urandom(1 << 20)

    async def answer(reader, writer):
        with suppress(OSError, EOFError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                target = head.split()[1]
                if head.startswith(b"post"):
                    await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                    opening = OPENING + b": %f\n\n" % time.monotonic()
                    size = len(opening + CLOSING)
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (size, opening))
                    await asyncio.sleep(0.05 if b"slowly" in target else 0.001)
                    writer.write(CLOSING)
                    continue
                size = int(target[1:])
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % size)
                for at in range(0, size, len(block)):
                    writer.write(block[: size - at])
                    await writer.drain()

    async def main():
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        await (await asyncio.start_server(answer, sock=listener, ssl=context)).serve_forever()

    uvloop.run(main())


def conversation(size, result="def step(value):\n    return {'next': [value, value + 1]}\n" * 35):
    call = {"type": "tool_use", "id": "call", "name": "Read", "input": {"file_path": "steps.py"}}
    exchange = [
        {"role": "assistant", "content": [{"type": "text", "text": "Reading on."}, call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call", "content": result}]},
    ]
    messages = exchange * (size // len(json.dumps(exchange)))
    return json.dumps({"model": "claude-sonnet-4-6", "stream": True, "messages": messages}).encode()


def connect(port, trust, proxy_port=None):
    connection = HTTPSConnection("localhost", proxy_port or port, context=trust)
    if proxy_port:
        connection.set_tunnel("localhost", port)
    return connection


def call(connection, token, body, path="/v1/messages"):
    """Milliseconds to the answer's first byte, and since the server sent it."""
    began = time.monotonic()
    connection.request("POST", path, body, {"x-api-key": token})
    answer = connection.getresponse()
    first, arrived = answer.read1(), time.monotonic()
    assert answer.status == 200, first
    sent = float((first + answer.read()).partition(b"\n: ")[2].split()[0])
    return (arrived - began) * 1000, (arrived - sent) * 1000


def time_calls(port, gateway_port, token, authorities):
    direct = connect(port, ssl.create_default_context(cadata=authorities))
    through, figures = HTTPConnection("127.0.0.1", gateway_port), []
    call(through, token, conversation(0))
    for name, body in ((name, conversation(size)) for name, size in BODIES.items()):
        pairs = [[call(way, token, body)[0] for way in (direct, through)] for _ in range(CALLS)]
        without, with_it = zip(*pairs, strict=True)
        added, note = percentile(with_it, 95) - median(without), f"directly {median(without):.1f} ms"
        figures.append(Figure(f"added to a call's first byte, {name} (p95)", added, "ms", 10, note))
    late = [call(through, token, conversation(0), "/v1/messages?slowly")[1] for _ in range(20)]
    return [*figures, Figure("an event's delay in mid-stream (p95)", percentile(late, 95), "ms", 10)]


def send_large_calls(gateway_port, token):
    crowded = json.dumps(
        {"model": "small", "messages": [{"key": [], "": 0}] * 49_000, "system": "é\n" * 350_000}
    )
    one_text = json.dumps({"model": "small", "system": "A line.\n" * (5 << 20)})
    assert len(crowded) < HUGE_BODY
    for body in (crowded.encode(), one_text.encode(), conversation(48 << 20, "A line.\n" * 2500)):
        call(HTTPConnection("127.0.0.1", gateway_port), token, body)


async def longest_stall(work):
    task, longest = asyncio.ensure_future(work), 0
    while not task.done():
        began = time.monotonic()
        await asyncio.sleep(0.001)
        longest = max(longest, time.monotonic() - began)
    await task
    return Figure("the event loop's longest stall, under calls of up to 48 MB", longest * 1000, "ms", 100)


def time_downloads(port, proxy_port, authorities):
    trust = ssl.create_default_context(cadata=authorities)

    def fetch(via, size, count):
        connection = connect(port, trust, via)
        for _ in range(count):
            connection.request("GET", f"/{size}")
            answer, received = connection.getresponse(), 0
            while piece := answer.read(1 << 20):
                received += len(piece)
            assert received == size
        connection.close()

    def seconds(via, size, files, parallel):
        began = time.monotonic()
        with ThreadPoolExecutor(parallel) as pool:
            shares = [len(range(at, files, parallel)) for at in range(parallel)]
            list(pool.map(lambda count: fetch(via, size, count), shares))
        return time.monotonic() - began

    def both_ways(*load):
        rounds = [[seconds(via, *load) for via in (None, proxy_port)] for _ in range(3)]
        return [median(each) for each in zip(*rounds, strict=True)]

    direct_rate, rate = (LARGE * 8 / 1e9 / each for each in both_ways(LARGE, 1, 1))
    direct, through = both_ways(SMALL, FILES, PARALLEL)
    return [
        Figure("one large download", rate, "Gbit/s", 1, f"directly {direct_rate:.1f}", at_least=True),
        Figure(
            "1,000 small downloads", through / direct, "times", 3, f"{through:.2f} s; directly {direct:.2f} s"
        ),
    ]


async def through_the_gateway(port, own_authority):
    garbage.tune()  # as the server and the workers do
    authorities = own_authority + authority.certificate().decode()
    async with open_gateway(f"https://localhost:{port}", budget_usd=1e6, prices=None) as inside:
        figures = await apart(time_calls, port, urlsplit(inside.url).port, inside.token, authorities)
        assert inside.progress.cost_usd > 0
        figures.append(await longest_stall(apart(send_large_calls, urlsplit(inside.url).port, inside.token)))
    proxy = EgressProxy(LoopbackDownloads(downloads=[Host("localhost", port)]))
    await proxy.serve(socket.create_server(("127.0.0.1", 0)), None)
    try:
        return figures + await apart(time_downloads, port, proxy.port, authorities)
    finally:
        await proxy.close()


async def measure() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name, socket.create_server(("127.0.0.1", 0)) as listener:
        own, certificate = trustme.CA(), Path(name, "server.pem")
        own.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(certificate)
        own.cert_pem.write_to_path(Path(name, "authority.pem"))
        os.environ["SSL_CERT_FILE"] = f"{name}/authority.pem"
        server = multiprocessing.get_context("spawn").Process(target=serve, args=(listener, certificate))
        server.start()
        try:
            work = through_the_gateway(listener.getsockname()[1], own.cert_pem.bytes().decode())
            return await asyncio.to_thread(uvloop.run, work)  # the server's own kind of event loop
        finally:
            server.kill()
