"""Where a task asked to run: kept by Retry, replaced by a new Dispatch, and explained when it is gone."""

import pytest

from dispatch.refusal import Refusal
from tests.scenarios.dispatch.scene import (
    IN_REVIEW,
    OPERATOR,
    STOPPED,
    command,
    dispatch,
    ref,
    row,
    start,
    started,
)

pytestmark = pytest.mark.config('[machines.gpu-1]\ntags = ["gpu"]')


@pytest.mark.parametrize("asked", [{"machine": "gpu-1"}, {"tags": ("gpu",)}])
async def test_a_retry_keeps_its_lane_and_stays_off_other_machines(world, asked):
    issue = await world.open_issue()
    await dispatch(world, issue, **asked)
    await command(world, issue, "/abort")
    assert issue.labels == STOPPED

    await world.advance(2)
    await command(world, issue, "/retry")
    waiting = row(world, issue)
    assert (waiting["lane"], waiting["why"]) == ("targeted", "machine gpu-1 is not connected")
    assert started(world) == []


async def test_a_new_placement_frees_an_entry_from_a_machine_that_is_gone(world):
    issue = await world.open_issue()
    await dispatch(world, issue, machine="gpu-1", tags=("gpu",))
    await world.configure(machines={"gpu-1": None})
    await dispatch(world, issue)
    assert row(world, issue)["why"] == "machine gpu-1 is not in the config"

    await dispatch(world, issue, flock="default")
    assert issue.labels == IN_REVIEW


async def test_a_tag_that_no_machine_has_yet_is_waited_for(world):
    issue = await world.open_issue()
    await dispatch(world, issue, tags=(" TPU",))
    assert row(world, issue)["why"] == "no machine in flock default has tag tpu"

    await world.configure(machines={"local": {"tags": ["tpu"]}})
    assert issue.labels == IN_REVIEW


@pytest.mark.config('[flocks.default]\nlevel = "low"\n[machines.local]\nmax_agents = 0')
async def test_the_default_flock_takes_a_level_and_stays_every_machine(world):
    issue = await start(world)
    assert row(world, issue)["level"] == "low"

    await world.configure(machines={"local": {"max_agents": 1}})
    assert issue.labels == IN_REVIEW


async def test_deleting_a_task_that_never_ran_says_so(world):
    issue = await world.open_issue()
    await dispatch(world, issue, machine="gpu-1")
    await command(world, issue, "/abort")
    with pytest.raises(Refusal, match="has had no Run"):
        await world.dispatcher.controls.runs.delete(ref(issue), OPERATOR)
