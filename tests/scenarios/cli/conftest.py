import pytest

from tests.model import Hold, Work


@pytest.fixture
async def busy(stopped_world):
    """One slot, taken by acme/app#1, whose agent waits at `busy.hold`. So does every later agent."""
    world = stopped_world
    await world.configure(machines={"local": {"max_agents": 1, "burst": 0}}, defaults={"pacing": "off"})
    world.hold = Hold()
    world.model.script(world.hold, Work(), times=None)
    await world.start()
    await world.approve("Take the slot")
    await world.settle()
    return world
