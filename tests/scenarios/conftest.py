import asyncio
import json

import pytest


@pytest.fixture
async def messages(world):
    """What `notify_url` has been sent."""
    received = []

    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        length = int(head.partition("content-length:")[2].split()[0])
        received.append(json.loads(await reader.readexactly(length))["text"])
        writer.write(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        await world.configure(fleet={"notify_url": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"})
        yield received


@pytest.fixture(params=["webhooks", "sweeps"])
async def either_world(request, world):
    """A story that must end the same way when every webhook is lost."""
    world.github.faults.drop_webhooks = request.param == "sweeps"
    return world
