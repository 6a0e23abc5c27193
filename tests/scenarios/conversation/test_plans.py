"""What writers say about a plan that lands together, and about its finished children."""

from tests.model import Say
from tests.scenarios.cli.reading import post
from tests.scenarios.conversation.listening import KEEP, green, prompts
from tests.scenarios.landing.stories import merging, the_check
from tests.scenarios.plans.stories import one_repository, plan_pulls, pulls_of, together


@merging
@one_repository
async def test_words_about_a_child_that_is_in_go_to_the_plans_agent_before_its_merge(world):
    plan, (first, second) = await together(world, [], [])
    [pull] = plan_pulls(world, plan)
    world.model.default = lambda _: [Say("Nothing to add.")]
    mind = await first.comment("Mind the index.")
    await world.settle()
    assert "the words by writer on #2" in the_check(pull).summary
    assert not prompts(world, plan)

    for act, heard in (
        (lambda: second.edit(body="Use teal."), "Its body now reads:\nUse teal."),
        (lambda: post(world, "tasks/say", task=first.ref, text="Use red."), "this branch:\nUse red."),
        (lambda: second.comment("/fix Use blue."), "into this branch:\n\nUse blue."),
    ):
        before = len(prompts(world, plan))
        await act()
        await world.settle()
        [repair] = prompts(world, plan)[before:]
        assert (repair.count(heard), repair.count("Mind the index.")) == (1, 1)

    world.github.faults.drop_webhooks = True
    await mind.delete()
    await pulls_of(world, second)[0].comment(KEEP)
    world.github.faults.drop_webhooks = False
    await green(world, pull)
    assert (KEEP in prompts(world, plan)[-1], len(prompts(world, plan)), pull.merged) == (True, 4, True)
    assert "Mind the index." in prompts(world, plan)[-1].partition("has been deleted")[2]
