"""Replies to an agent that changed nothing, and asked without saying `Question:`."""

import pytest

from tests.model import Say
from tests.scenarios.landing.stories import IN_REVIEW, STOPPED, noticed, said_on

pytestmark = pytest.mark.repos("acme/app")
NOTICE = "No agent has heard this"


async def reported(world):
    issue = await world.open_issue("Serve it")
    world.model.script(Say("Two ports are free. Should it be the first or the second?"), issue=issue.ref)
    await issue.comment("/dispatch")
    await noticed(world)
    assert issue.labels == STOPPED
    return issue


async def test_a_reply_to_a_report_is_told_once_what_takes_it_to_the_agent(either_world):
    world = either_world
    issue = await reported(world)
    await issue.comment("Take the second.")
    await issue.comment("And log it.")
    await noticed(world)
    assert (said_on(issue).count(NOTICE), len(world.model.prompts_for(issue.ref))) == (1, 1)

    await issue.comment("/retry")
    await noticed(world)
    prompt = world.model.prompts_for(issue.ref)[-1].text
    assert issue.labels == IN_REVIEW
    assert "the first or the second?" in prompt
    assert "Take the second." in prompt


async def test_thanks_a_strangers_words_and_a_closing_remark_get_neither_a_notice_nor_a_run(world):
    issue = await reported(world)
    await issue.comment("Thanks!")
    await issue.comment("Take the second.", by="stranger")
    await world.settle()
    await issue.close()
    await issue.comment("thanks, closing")
    await world.settle()
    assert (NOTICE in said_on(issue), len(world.model.prompts_for(issue.ref))) == (False, 1)
