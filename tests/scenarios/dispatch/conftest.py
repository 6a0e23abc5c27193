import asyncio
import json
import uuid

import pytest

from tests.model import Hold, Work
from tests.world.engine import running_temporal, working


@pytest.fixture
def held(world):
    """Every agent does its work and then waits, until `finish`."""
    world.model.default = lambda prompt: [Work(), Hold()]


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


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    with running_temporal(tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(params=["local", "temporal"])
async def anywhere(request, world):
    """Plays a scenario on the server's own Machine, and again on a worker that has the same room."""
    if request.param == "local":
        yield
        return
    slots = world.app.config.settings.machines["local"].model_dump(include={"max_agents", "burst"})
    name = f"worker-{uuid.uuid4().hex[:8]}"  # its own task queue, since the tests share one Temporal
    await world.configure(
        engine={"address": request.getfixturevalue("temporal").address},
        machines={"local": {"max_agents": 0, "burst": 0}, name: slots},
        defaults={"machine": name},
    )
    async with working(world, name):
        yield
