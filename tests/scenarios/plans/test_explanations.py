"""What a plan and its children say of their waits."""

from tests.scenarios.landing.stories import noticed
from tests.scenarios.plans.stories import is_in, plan_of, runs, say, status


async def test_a_cycle_through_another_repository_names_the_link_that_nobody_wrote(world):
    plan, (first, last) = await plan_of(world, [], [])
    between = await world.open_issue("In between", f"Blocked by {first.ref}", repo="acme/lib")
    await plan.add_sub_issue(between)
    await last.add_blocker(between)
    await say(world, plan, "/dispatch together")
    cause = f"since {between.ref} needs {first.ref}, which lands only with all of {plan.ref}"
    assert cause in await status(world, last)
    assert cause in await status(world, plan)


async def test_the_table_names_a_blocker_elsewhere_only_if_that_is_public(world):
    secret = world.github.add_repo("acme/secret", private=True)
    await world.sweep()
    plan, (first, second) = await plan_of(world, [], [])
    await first.add_blocker(public := await world.open_issue(repo="acme/lib"))
    await second.add_blocker(await secret.open_issue("Hidden"))
    await say(world, plan, "/dispatch all")
    table = await status(world, plan)
    assert f"blocked by {public.ref}" in table
    assert "blocked by an Issue of another Project" in table
    assert "secret" not in table


async def test_a_blocker_that_nobody_has_approved_is_marked_until_someone_does(world):
    blocker = await world.open_issue("First", labels=["agent-hold"])
    issue = await world.open_issue("Second", f"Blocked by #{blocker.number}")
    await say(world, issue, "/dispatch")
    await say(world, issue, "/why")
    assert f"| {blocker.ref} | open, and not approved |" in await status(world, issue)
    await say(world, blocker, "/dispatch")
    assert f"| {blocker.ref} | open |" in await status(world, issue)


async def test_a_plans_command_is_offered_only_for_the_children_that_it_would_approve(world):
    plan, (plain, asking) = await plan_of(world, [], [])
    await asking.label("needs-info")
    await say(world, plan, "/dispatch")
    table = await status(world, plan)
    assert f"**Not approved:** #{plain.number}. `/dispatch all` approves it." in table
    assert "its own approval, since it is waiting for a person" in table
    report = (await world.api.get("/api/report")).json()
    notes = {each["task"]: each["note"] for each in report["needs_a_person"]}
    assert f"its plan {plan.ref} waits for it; `/dispatch all` or `/dispatch together`" in notes[plain.ref]
    assert "/dispatch all" not in notes[asking.ref]


async def test_children_keep_the_order_of_the_plans_text_and_one_that_asks_to_comes_last(world):
    plan, (docs, second, first) = await plan_of(world, [], [], [])
    await docs.edit(body="README section. Do this last, when the rest is done.")
    await plan.edit(body=f"- [ ] #{first.number}\n- [ ] #{second.number} (after #{first.number})")
    await first.label("agent-hold")
    await say(world, plan, "/dispatch together")
    await world.restart()
    table = await status(world, plan)
    assert f"blocked by {first.ref}, which its plan's description puts first" in table
    assert "says that it comes last" in table
    await first.unlabel("agent-hold")
    await noticed(world)
    assert [each.issue for each in world.model.prompts] == [str(each.ref) for each in (first, second, docs)]
    assert is_in(world, docs)


async def test_a_child_waits_for_a_sibling_that_it_mentions_until_told_that_it_need_not(world):
    plan, (first,) = await plan_of(world, [])
    await first.label("agent-hold")
    second = await world.open_issue("Report", f"Print whatever #{first.number} returns.")
    await plan.add_sub_issue(second)
    await say(world, plan, "/dispatch together")
    assert runs(world, second) == [0]
    assert f"blocked by {first.ref}, which its description mentions" in await status(world, plan)
    await second.edit(body=f"{second.body}\n\nRelated: #{first.number}")
    await noticed(world)
    assert is_in(world, second)
