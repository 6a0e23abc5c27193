"""A plan on the Dashboard: its progress, graph, cost and buttons."""

import re

from tests.model import Say, Spend, Work
from tests.scenarios.plans.stories import plan_of, plan_pulls


def buttons(page):
    return re.findall(r'formaction="/do/task/(\w+)"', page.text)


async def test_a_plan_is_handed_over_and_followed_on_its_page(world, operator):
    world.model.default = lambda _: [Spend(1.5), Work()]
    plan, children = await plan_of(world, [], [0], [0])
    world.model.script(Say("Question: Which?"), issue=children[2].ref)
    await plan.label("ready-for-agent")
    await world.approve("Announce it", f"Blocked by {children[0].ref}")
    await world.settle()
    path = f"/tasks/acme/app/{plan.number}"
    assert buttons(await operator.get(path)) == ["all", "together", "abort"]
    assert "Finished 0 of 3 Cost so far $0.00 Lands Each on its own" in await operator.reads(path)

    assert "land together" in (await operator.does("task/together", task=plan.ref)).json()["message"]
    await world.settle()
    page, text = await operator.get(path), await operator.reads(path)
    assert buttons(page) == ["abort"]
    assert "Finished 2 of 3 Cost so far $3.00 Lands Together on hostler/plan-1" in text
    assert re.findall(r'class="node is-(\w+)', page.text) == ["in_plan", "in_plan", "needs_info", "in_review"]
    assert sorted(re.findall(r'class="(edge[ \w]*)"', page.text)) == ["edge"] * 2 + ["edge part"] * 2
    assert "2 of 3 finished · $3.00 · lands together" in await operator.reads("/")
    assert [need.ref.number for need in await world.dispatcher.views.needs.find()] == [children[2].number]

    await children[2].comment("The first.")
    await world.settle()
    [need] = (await world.api.get("/api/status")).json()["needs_a_person"]
    [pull] = plan_pulls(world, plan)
    assert (need["task"], need["kind"], need["pull"], need["holds_up"]) == (
        plan.ref,
        "review",
        pull.number,
        4,
    )

    assert need["cost_usd"] == 4.5
    assert "All In review 1 In the plan 3 Issue" in await operator.reads("/history")

    await pull.merge()
    await world.settle()
    assert "All Merged 4 In review 1 Issue" in await operator.reads("/history")
    assert "Finished 3 of 3 Cost so far $4.50" in await operator.reads(path)


async def test_a_writer_sees_only_their_own_part_of_a_plan(world, operator, writer):
    world.model.default = lambda _: [Spend(7.77), Work()]
    plan = await world.open_issue("The plan")
    await world.approve("Classified", f"Parent: {plan.ref}", repo="acme/lib", by="admin")
    await plan.add_sub_issue(await world.open_issue("To settle", labels=["needs-decision"]))
    await plan.label("ready-for-agent")
    await world.settle()
    path = f"/tasks/acme/app/{plan.number}"
    assert re.search("Classified.*7.77", await operator.reads(path))
    page = await writer.get(path)
    assert "1 more in Projects that you do not see" in page.text
    assert buttons(page) == ["together", "abort"]
    for text in (page.text, (await writer.get("/")).text):
        assert not re.search("Classified|acme/lib|lib#|7.77", text)


async def test_a_plan_that_nobody_has_labelled_is_handed_over_on_its_projects_page(world, operator, writer):
    plan, _ = await plan_of(world, [])
    await world.settle()
    assert buttons(await writer.get("/projects/acme/app")) == ["dispatch", "all", "together"]
    for project, typed in (("acme/lib", "1"), ("acme/app", "one"), ("acme/app", "99")):
        assert (await writer.does("task/together", project=project, task=typed)).is_client_error
    await writer.does("task/together", project="acme/app", task=f" #{plan.number} ")
    await world.settle()
    assert [pull.draft for pull in plan_pulls(world, plan)] == [False]
