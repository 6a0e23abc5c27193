"""A person changes their mind about a plan that is landing together."""

import pytest

from tests.scenarios.landing.stories import merging, noticed
from tests.scenarios.plans.stories import plan_of, plan_pulls, pulls_of, runs, say, status, together


@merging
@pytest.mark.parametrize("how", ["not_planned", "removed", "completed"])
async def test_a_child_that_leaves_after_its_merge_stays_named_in_the_pull_request(world, how):
    plan, (_, child) = await together(world, [], [])
    [pull], [own] = plan_pulls(world, plan), pulls_of(world, child)
    await (plan.remove_sub_issue(child) if how == "removed" else child.close(how))
    await noticed(world)
    await world.restart()
    await pull.check("ci", "success")
    await world.settle()
    if how == "completed":
        assert pull.merged
        assert f"| #{child.number} | Step 1 | #{own.number} |" in pull.body
    else:
        assert not pull.merged
        assert f"already merged here:** #{child.number} (in #{own.number})" in pull.body
        [need] = (await world.api.get("/api/report")).json()["to_review"]
        assert f"#{child.number} left the plan after its merge" in need["note"]


@merging
async def test_the_reason_for_a_hold_starts_no_repair(world):
    plan, _ = await together(world, [])
    [pull] = plan_pulls(world, plan)
    await say(world, plan, "/hold until legal has read it")
    await pull.check("ci", "success")
    await say(world, plan, "/release")
    assert (pull.merged, runs(world, plan)) == (True, [0])


async def test_a_plan_whose_last_child_is_given_up_no_longer_says_that_it_goes_on(world):
    plan, _ = await together(world, [])
    await plan.add_sub_issue(late := await world.open_issue("An afterthought"))
    await plan_pulls(world, plan)[0].merge()
    await world.settle()
    assert "the rest go on" in await status(world, plan)
    await late.close("not_planned")
    await world.settle()
    assert "check it and close it" in await status(world, plan)


async def test_the_children_of_a_sub_plan_that_is_given_up_do_not_start(world):
    plan, (first, sub_plan) = await plan_of(world, [], [])
    await sub_plan.add_sub_issue(below := await world.open_issue("A part", f"Blocked by #{first.number}"))
    await say(world, first, "/hold")
    await say(world, plan, "/dispatch together")
    await sub_plan.close("not_planned")
    await say(world, first, "/release")
    await plan_pulls(world, plan)[0].merge()
    await world.settle()
    assert (first.state, below.labels, runs(world, below)) == ("closed", {"agent-blocked"}, [0])
    assert f"its plan {sub_plan.ref} was closed as not planned" in await status(world, below)
    [need] = (await world.api.get("/api/report")).json()["needs_a_person"]
    assert need["task"] == below.ref

    await sub_plan.remove_sub_issue(below)
    await world.settle()
    assert below.labels == {"agent-in-review"}


async def test_a_child_that_is_given_up_after_its_merge_is_neither_done_nor_merged(world):
    plan, (kept, child) = await together(world, [], [])
    await child.close("not_planned")
    await noticed(world)
    await plan_pulls(world, plan)[0].merge()
    await world.settle()
    assert "work on it ended: it was closed as not planned" in await status(world, child)
    report = (await world.api.get("/api/report")).json()
    results = [(each["task"], each["result"]) for each in report["merged"] + report["unmerged"]]
    assert sorted(results) == [(plan.ref, "merged"), (kept.ref, "merged"), (child.ref, "not_planned")]


@pytest.mark.parametrize("reason", ["completed", "not_planned"])
async def test_a_plan_that_is_closed_after_an_early_merge_no_longer_says_that_it_goes_on(world, reason):
    plan, _ = await together(world, [])
    await plan.add_sub_issue(await world.open_issue("An afterthought"))
    await plan_pulls(world, plan)[0].merge()
    await world.settle()
    await plan.close(reason)
    await world.settle()
    assert "**Closed**" in await status(world, plan)
    assert "the rest go on" not in await status(world, plan)
    assert not plan.labels
