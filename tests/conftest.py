"""The `world` that scenario tests play in."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "config(toml): settings that the world starts with")
    config.addinivalue_line("markers", "repos(*names): the world's repositories")


def pytest_sessionfinish(session):
    """A test that did not run proved nothing, so it fails the run."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if stats.keys() & {"skipped", "xfailed"}:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
async def stopped_world(request, tmp_path):
    """The stand-ins and the config are there, and Hostler has not been started."""
    from tests.world.world import REPOS, open_world  # here, so that unit tests do not load the whole app

    repos = request.node.get_closest_marker("repos")
    async with open_world(tmp_path / "world", repos.args if repos else REPOS, echo=True) as world:
        await world.configure(fleet={"min_free_disk_mb": 16})
        for marker in reversed(list(request.node.iter_markers("config"))):
            await world.configure(*marker.args, **marker.kwargs)
        yield world
        await world.stop()
        world.check()


@pytest.fixture
async def world(stopped_world):
    await stopped_world.start()
    return stopped_world
