"""What a delivery needs of a worker besides the agent's Run."""

import pytest

from tests.model import Say, Shell
from tests.world.engine import machine_token, running_temporal, spawn_worker, until_connected


@pytest.fixture
async def temporal(stopped_world, tmp_path):
    with running_temporal(tmp_path) as server:
        await stopped_world.configure(engine={"address": server.address})
        yield server


@pytest.mark.config("[machines]\nlocal = {max_agents = 0}\nw1 = {}")
@pytest.mark.config(defaults={"landing": "merge", "checks": ["ci"], "verify": "test -f work"})
async def test_a_worker_verifies_a_merge_with_no_agent_and_hands_over_what_was_left_out(temporal, world):
    await spawn_worker(world, "w1", await machine_token(world, "w1"))
    await until_connected(world, "w1")
    world.model.script(Shell("touch work"), Say("Done."))
    issue = await world.approve()
    await world.until(lambda: issue.labels == {"agent-in-review"})
    await world.repo.commit({"news.txt": "1"})
    await issue.pull_request.check("ci")
    await world.until(lambda: issue.pull_request.merged)
    [check] = [each for each in issue.pull_request.checks if each.name == "Hostler"]
    await world.until(lambda: "passed, merged with `main`" in check.summary)
    assert len(world.model.prompts) == 1

    world.model.script(Say("No."), text="Before it is delivered")
    world.model.script(Shell("echo mine >README.md; git stash -q; touch more"), Say("Done."))
    await world.approve()

    async def kept():
        return next((sha for ref, sha in (await world.repo.refs()).items() if "-stash-" in ref), None)

    assert await world.repo.read("README.md", await world.until(kept)) == "mine\n"
