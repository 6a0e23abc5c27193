"""The circuit breaker."""

import pytest

from tests.model import Exit, Fail, Shell, Work
from tests.scenarios.dispatch.scene import (
    AUTO_OFF,
    IN_REVIEW,
    ONE_SLOT,
    READY,
    UNPACED,
    backlog,
    fleet,
    refs,
    row,
    start,
    started,
    task,
)

pytestmark = [ONE_SLOT, UNPACED]


def failing(world, *steps):
    world.model.default = lambda prompt: steps or [Exit(1)]


@AUTO_OFF
async def test_three_like_failures_end_a_manual_pass_and_charge_nobody(world):
    failing(world)
    issues = await backlog(world, 5)
    await world.settle()
    await world.dispatcher.controls.fleet.scan()
    await world.settle()
    assert started(world) == refs(*issues[:3])
    assert not fleet(world).manual_pass
    assert [issue.labels for issue in issues] == [READY] * 5
    assert [task(world, issue).attempts for issue in issues[:3]] == [0, 0, 0]


async def test_a_second_trip_backs_the_project_off_for_longer_each_time(world):
    failing(world)
    issues = await backlog(world, 8)
    await world.settle()
    assert started(world) == refs(*issues[:6])
    assert "project acme/app is held until" in row(world, issues[7])["why"]
    assert [project.state for project in fleet(world).projects] == ["agent_failed", "watching"]

    await world.advance(61)
    assert len(started(world)) == 9
    await world.advance(61)
    assert len(started(world)) == 9
    await world.advance(61)
    assert len(started(world)) == 12
    assert all(issue.labels == READY for issue in issues)


async def test_other_projects_go_on_while_one_backs_off(world):
    world.model.default = lambda prompt: [Exit(1)] if "acme/app" in prompt.issue else [Work()]
    await backlog(world, 7)
    await world.settle()
    assert (await start(world, repo="acme/lib")).labels == IN_REVIEW


async def test_failures_of_the_model_back_the_credential_off(world):
    failing(world, Fail(400))
    await backlog(world, 7)
    await world.settle()
    assert "credential main is held until" in fleet(world).parked["main"]


async def test_the_code_and_not_the_message_makes_failures_alike(world):
    for step in (Exit(1), Exit(2), Exit(3), Exit(1), Shell("kill -9 $$"), Exit(1)):
        world.model.script(step)
    issues = await backlog(world, 6)
    await world.settle()
    assert len(world.logged("circuit breaker tripped")) == 1
    assert [task(world, issue).attempts for issue in issues] == [0, 0, 0, 1, 1, 1]


@pytest.mark.config('[defaults]\nverify = "false"')
async def test_a_failed_verify_always_counts(world):
    issues = await backlog(world, 3)
    await world.settle()
    assert world.logged("circuit breaker tripped")
    assert [task(world, issue).attempts for issue in issues] == [1, 1, 1]


@pytest.mark.config('[defaults]\nsetup = "test -e ready"')
async def test_a_failing_setup_holds_the_project_until_a_push_and_costs_no_attempt(world):
    first, second = await backlog(world, 2)
    await world.settle()
    assert row(world, second)["code"] == "setup_failed"
    assert (first.labels, task(world, first).attempts) == (READY, 0)

    await world.repo.commit({"ready": "yes"})
    await world.settle()
    assert first.labels == second.labels == IN_REVIEW
