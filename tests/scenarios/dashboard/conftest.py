import pytest

from tests.scenarios.dashboard.visitor import Visitor


@pytest.fixture
async def visitor(world):
    async with Visitor(world) as visitor:
        yield visitor


@pytest.fixture
async def operator(world):
    async with Visitor(world) as visitor:
        await visitor.by_link()
        yield visitor


@pytest.fixture
async def writer(world):
    """Can write to acme/app, and only read acme/lib."""
    world.repos["acme/lib"].roles["writer"] = "read"
    async with Visitor(world) as visitor:
        await visitor.by_github("writer")
        yield visitor
