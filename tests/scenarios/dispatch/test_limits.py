"""What follows when a Run passes one of its Project's caps."""

import pytest

from tests.model import Shell, Work
from tests.scenarios.dispatch.scene import IN_REVIEW, task


@pytest.mark.config(defaults={"disk_mb": 4})
async def test_the_next_attempt_is_told_why_and_can_clean_up(world):
    world.model.script(Work(), Shell("head -c 6M /dev/zero >~/large; sleep 600"))
    world.model.script(Shell("sleep 0.6; rm ~/large"))  # long enough to be measured while still over the cap
    issue = await world.approve()
    await world.until(lambda: world.model.prompts and task(world, issue).attempts)
    await world.settle()
    assert task(world, issue).why.code == "over_limit"

    await world.advance(61)
    assert "`disk_mb` is 4" in world.model.prompts[-1].text
    assert issue.labels == IN_REVIEW
