import pytest

from tests.conformance.stable import open_stable


@pytest.fixture(params=["claude", "codex", "acp"])
def harness(request):
    return request.param


@pytest.fixture
async def stable(harness, tmp_path):
    async with open_stable(harness, tmp_path) as stable:
        yield stable
