import uuid

import pytest

from tests.model import Hold, Work
from tests.world.engine import running_temporal, working


@pytest.fixture
def held(world):
    """Every agent does its work and then waits, until `finish`."""
    world.model.default = lambda prompt: [Work(), Hold()]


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
