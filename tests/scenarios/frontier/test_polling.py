"""A server with no public address, which gets no webhooks."""

import pytest

from tests.scenarios.frontier.stories import HOLD, approval, labels_only
from tests.world import READY

pytestmark = labels_only
DAY = 86400


async def without_webhook(world):
    world.github.app.hook_url = None
    await world.configure(server={"public_url": None})


def asked_since(world, count):
    return {call.repo for call in world.github.calls[count:] if call.path.endswith("/issues")}


async def test_a_first_label_and_a_command_are_acted_on_within_seconds(world):
    await without_webhook(world)
    issue = await world.approve()
    await world.advance(2)
    assert approval(world, issue)
    await issue.comment("/hold")
    await world.advance(2)
    assert issue.labels == {READY, HOLD}


async def test_with_a_webhook_nothing_is_asked_between_sweeps(world):
    await world.approve()
    await world.settle()
    calls = len(world.github.calls)
    await world.advance(20)
    assert asked_since(world, calls) == set()


async def test_twenty_projects_are_polled_free_of_charge_in_a_third_of_the_limit(stopped_world):
    world = stopped_world
    repos = [*world.repos.values(), *(world.github.add_repo(f"acme/more-{n}") for n in range(22))]
    for repo in repos[4:]:
        repo.seed(1, labels=lambda _: [READY], at=world.clock.now() - 600)
    await without_webhook(world)
    await world.start()
    await world.advance(61)
    calls, charged = len(world.github.calls), world.github.requests["charged"]
    await world.advance(4.5)
    assert asked_since(world, calls) == {repo.full_name for repo in repos[4:]}
    await world.advance(43)
    assert (len(world.github.calls) - calls) * 60 / 47.5 <= 900 / 3
    assert world.github.requests["charged"] == charged


async def test_a_project_is_polled_until_a_week_after_its_last_work_even_over_a_restart(world):
    await without_webhook(world)
    await world.advance(3 * DAY, step=False)
    issue = await world.approve()
    await world.advance(5)
    await issue.close()
    await world.advance(5)
    for days, polled in ((5, {"acme/app"}), (3, set())):
        await world.advance(days * DAY, step=False)
        await world.restart()
        calls = len(world.github.calls)
        await world.advance(5)
        assert asked_since(world, calls) == polled


@pytest.mark.parametrize("trouble", ["outage", "quota"])
async def test_polls_give_way_and_a_failed_one_does_not_mark_the_project(world, trouble):
    await without_webhook(world)
    if trouble == "outage":
        world.github.faults.fail = {"*": 502}
    else:
        world.github.exhaust("acme", leave=1200)
    await world.advance(2)
    calls = len(world.github.calls)
    await world.advance(10)
    assert asked_since(world, calls) == set()
    assert world.dispatcher.frontier.projects()["acme/app"].fault is None
