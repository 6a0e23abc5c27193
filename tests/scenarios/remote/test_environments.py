"""A worker prepares Environments ahead too, and its checkouts have the repository's tags."""

import pytest

from tests.model import Shell
from tests.scenarios.remote.test_workers import in_review, temporal, workers  # noqa: F401


@pytest.mark.config(
    "[machines]\nlocal = {max_agents = 0}\nw1 = {}\n[defaults]\nsetup = 'git describe --tags >~/version'"
)
async def test_a_worker_has_the_environment_ready_and_knows_the_tags(temporal, world):  # noqa: F811
    await world.repo.git("tag", "v1.2.0", await world.repo.head())
    await world.repo.reload()
    await workers(world, "w1")
    blocker = await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    await world.advance(2)
    [renewal] = world.logged("renewal ended")
    assert (renewal["machine"], renewal["code"]) == ("w1", None)

    world.model.script(Shell("cp ~/version version.txt"))
    await blocker.close()
    await in_review(world, issue)

    assert await world.repo.read("version.txt", issue.pull_request.head) == "v1.2.0\n"
    assert "Run ended" in (transcript := (await world.cli("task", "logs", str(issue.ref))).out)
    assert "Preparing" not in transcript
