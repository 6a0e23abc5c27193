import asyncio

import httpx
import pytest

from frontier.github.connections import KEPT, Connections
from tests.world.waiting import until


class Host:
    def __init__(self):
        self.opened, self.open, self.lines = 0, 0, []
        self.answering = asyncio.Event()

    async def serve(self, reader, writer):
        self.opened += 1
        self.open += 1
        while line := await reader.readline():
            self.lines.append(line)
            await reader.readuntil(b"\r\n\r\n")
            await self.answering.wait()
            writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok")
        self.open -= 1
        writer.close()


@pytest.fixture
async def host():
    host = Host()
    async with await asyncio.start_server(host.serve, "127.0.0.1", 0) as server:
        host.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield host
        await until(lambda: not host.open)


async def test_a_burst_waits_for_no_connection_and_some_are_kept_for_later(host):
    async with httpx.AsyncClient(transport=Connections(), timeout=None) as client:
        burst = asyncio.gather(*(client.get(host.url) for _ in range(KEPT + 5)))
        await until(lambda: len(host.lines) == KEPT + 5)
        host.answering.set()
        assert {response.text for response in await burst} == {"ok"}
        await until(lambda: host.open == KEPT)

        await client.get(host.url)
        assert host.opened == KEPT + 5


async def test_the_proxy_variables_are_obeyed(host, monkeypatch):
    monkeypatch.setenv("http_proxy", host.url)
    monkeypatch.setenv("no_proxy", "")
    host.answering.set()
    async with httpx.AsyncClient(transport=Connections(), timeout=None) as client:
        await client.get(f"{host.url}/app")
    assert host.lines == [f"GET {host.url}/app HTTP/1.1\r\n".encode()]
