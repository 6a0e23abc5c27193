"""Clients that run in a process of their own, so that the stand-in's work is not in their figures.

They reach 127.0.0.1 only. Each is bounded in time, and a flood also in count.
"""

import asyncio
import hmac
import time
import uuid
from dataclasses import dataclass, field

import httptools
import uvloop

NUMBER, PROJECT = 987654321, "project-0"
"""What a sample payload says, for each delivery to replace with its own."""
DEADLINE = 60


@dataclass
class Answers:
    seconds: float = 0
    processor: float = 0
    """The client's own, in seconds."""
    milliseconds: list[float] = field(default_factory=list)
    sent: list[float] = field(default_factory=list)
    statuses: set[int] = field(default_factory=set)


class Connection(asyncio.Protocol):
    """Sends its next request when the last is answered."""

    def __init__(self, requests, answers, end, pause):
        self.requests, self.answers, self.end, self.pause = requests, answers, end, pause
        self.parser = httptools.HttpResponseParser(self)
        self.loop = asyncio.get_running_loop()
        self.done = self.loop.create_future()

    def connection_made(self, transport):
        self.transport = transport
        self.send()

    def send(self):
        self.sent = time.monotonic()
        if self.sent < self.end and (request := next(self.requests, None)):
            self.transport.write(request)
        else:
            self.done.set_result(None)
            self.transport.close()

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_message_complete(self):
        self.answers.milliseconds.append((time.monotonic() - self.sent) * 1000)
        self.answers.sent.append(self.sent)
        self.answers.statuses.add(self.parser.get_status_code())
        if self.pause:
            self.loop.call_later(self.pause, self.send)
        else:
            self.send()

    def connection_lost(self, error):
        if not self.done.done():
            self.done.set_exception(error or ConnectionError("the server hung up"))


async def ask(port, requests, seconds, connections=1, pause=0):
    answers, began, used = Answers(), time.monotonic(), time.process_time()
    clients = [Connection(requests, answers, began + seconds, pause) for _ in range(connections)]
    async with asyncio.timeout(seconds + DEADLINE):
        for client in clients:
            await client.loop.create_connection(lambda client=client: client, "127.0.0.1", port)
        await asyncio.gather(*(client.done for client in clients))
    answers.seconds, answers.processor = time.monotonic() - began, time.process_time() - used
    return answers


def delivery(path, headers, secret, body):
    own = {
        "host": "127.0.0.1",
        "content-length": len(body),
        "x-github-delivery": uuid.uuid4(),
        "x-hub-signature": f"sha1={hmac.digest(secret, body, 'sha1').hex()}",
        "x-hub-signature-256": f"sha256={hmac.digest(secret, body, 'sha256').hex()}",
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | own).items())
    return f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode() + body


def flood(port, path, headers, secret, sample, issues, connections, seconds):
    """One delivery for each of `issues`, all signed before the first is sent."""
    bodies = (
        sample.replace(b"%d" % NUMBER, b"%d" % number).replace(PROJECT.encode(), project.encode())
        for project, number in issues
    )
    requests = [delivery(path, headers, secret.encode(), body) for body in bodies]
    return uvloop.run(ask(port, iter(requests), seconds, connections))


def pulse(port, seconds, stop_file):
    """Asks for /healthz every 5 ms until the file is there. The slowest answer is the longest stall."""
    request = b"GET /healthz HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n"
    requests = iter(lambda: None if stop_file.exists() else request, None)
    return uvloop.run(ask(port, requests, seconds, pause=0.005))
