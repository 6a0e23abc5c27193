import pytest


@pytest.fixture(params=["webhooks", "sweeps"])
async def either_world(request, world):
    """A story that must end the same way when every webhook is lost."""
    world.github.faults.drop_webhooks = request.param == "sweeps"
    return world
