"""What a plan's comments, commits and description tell the person who reviews it."""

import pytest

from tests.model import Say, Shell, Work, Write
from tests.scenarios.landing.stories import noticed, said_on
from tests.scenarios.plans.stories import (
    is_in,
    one_repository,
    plan_of,
    plan_pulls,
    pulls_of,
    say,
    status,
)

pytestmark = one_repository


async def with_a_sub_plan(world):
    plan, (part, single) = await plan_of(world, [], [])
    inner = [await world.open_issue(f"Inner {place}") for place in range(2)]
    for child in inner:
        await part.add_sub_issue(child)
    return plan, part, single, inner


async def test_once_the_plan_is_merged_all_say_which_pull_request_brought_them_to_the_base(world):
    plan, part, single, inner = await with_a_sub_plan(world)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    assert "on the base" not in await status(world, plan)
    await pull.merge("merge")
    await noticed(world)

    assert f"**3 of 3 finished** and on the base through #{pull.number}," in await status(world, plan)
    assert f"**2 of 2 finished** and on the base through #{pull.number}," in await status(world, part)
    for child in (single, *inner):
        assert f"is on the base, through its plan's pull request #{pull.number}" in await status(world, child)
        assert not [each for each in child.comments if "\\#" in each.body]


async def test_after_an_early_merge_the_table_says_which_children_are_on_the_base(world):
    plan, (early, late) = await plan_of(world, [], [])
    await late.label("agent-hold")
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    await pull.set_draft(False)
    await pull.merge("merge")
    await noticed(world)
    table = await status(world, plan)
    assert "**1 of 2 finished** on `hostler/plan-1-2`" in table
    assert f"On the base through #{pull.number}: #{early.number}." in table


@pytest.mark.parametrize(
    ("childs", "repairs"),
    [("Add a cart", "Repair the work of plan #1"), ("feat(cart): add it", "fix: repair the work of plan #1")],
)
async def test_a_repair_of_the_plan_does_not_take_a_childs_commit_message(world, childs, repairs):
    plan, (child,) = await plan_of(world, [])
    world.model.script(Work(), Say(f"Title: {childs}\n\nDone."), issue=child.ref)
    world.model.script(Write("more.txt", "more\n"), Say("Added more."), issue=plan.ref)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    await say(world, pull, "/fix add more")
    assert await world.repo.read("more.txt", pull.head) == "more\n"
    assert (await world.repo.git("log", "-1", "--format=%s", pull.head)).strip() == repairs


async def test_the_plans_description_carries_what_each_childs_agent_said(world):
    plan, (first, second) = await plan_of(world, [], [0])
    said = "I could not test Windows, @admin. It fixes #99.\n\nFixes #2\n\n```\nleft open"
    world.model.script(Work(), Say(said), issue=first.ref)
    world.model.script(Work(), Say("This drops Python 3.8."), issue=second.ref)
    await say(world, plan, "/dispatch together")
    [pull] = plan_pulls(world, plan)
    assert "> I could not test Windows, @\u200badmin. It fixes issue #99." in pull.body
    assert pull.body.endswith("> This drops Python 3.8.")
    assert "Fixes" not in pull.body
    await second.close("not_planned")
    await noticed(world)
    assert "No longer part of the plan" in pull.body
    assert pull.body.endswith("> This drops Python 3.8.")


async def test_a_stopped_child_and_its_dependent_say_what_frees_the_plan(either_world):
    world = either_world
    plan, (idle, after) = await plan_of(world, [], [0])
    world.model.script(Say("It is there already."), issue=idle.ref)
    await say(world, plan, "/dispatch together")
    assert "close this Issue as completed, which frees the plan" in said_on(idle)
    way_on = "stopped: type `/retry` there, or close it as completed"
    assert f"| {idle.ref} | {way_on} |" in await status(world, after)
    assert f"| #{idle.number} | stopped |" in await status(world, plan)

    await world.advance(600)
    await idle.close()
    await noticed(world)
    assert is_in(world, after)
    assert f"| #{idle.number} | done |" in await status(world, plan)
    assert "**Closed**" in await status(world, idle)
    await idle.reopen()
    await noticed(world)
    assert "**Stopped**" in await status(world, idle)


async def test_a_conflict_with_a_sibling_is_not_blamed_on_the_base_when_a_check_is_red_too(world):
    world.repo.add_workflow(jobs={"ci": lambda sha: None}, events=("pull_request",), branches=("hostler/*",))
    plan, (first, second) = await plan_of(world, [], [])
    for child in (first, second):
        world.model.script(Write("CHANGES", f"{child.title}\n"), Say("Noted it."), issue=child.ref)
    world.model.default = lambda prompt: [Shell("echo both > CHANGES"), Say("Kept both.")]
    await say(world, plan, "/dispatch together")
    await say(world, second, "/hold")
    [pull] = pulls_of(world, second)
    await pull.check("ci", "failure")
    await pulls_of(world, first)[0].check("ci")
    await noticed(world)
    await say(world, second, "/release")
    assert 'After the red check "ci" and a conflict with its plan,' in said_on(pull)


@pytest.mark.parametrize(("writer", "words"), [(1, "Do this last."), (0, "#2 after #3")])
async def test_the_children_of_a_sub_plan_keep_its_place_in_the_order(world, writer, words):
    plan, part, single, (docs, code) = await with_a_sub_plan(world)
    await (plan, part)[writer].edit(body=words)
    await docs.edit(body="Do this last.")
    await single.label("agent-hold")
    await say(world, plan, "/dispatch together")
    assert not world.model.prompts
    await single.unlabel("agent-hold")
    await noticed(world)
    assert [each.issue for each in world.model.prompts] == [str(each.ref) for each in (single, code, docs)]
