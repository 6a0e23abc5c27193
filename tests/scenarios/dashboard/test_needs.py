"""Needs a person misses nothing, and offers only what works."""

import random

import pytest

from dispatch.views.needs import NeedViews
from tests.model import Exit, Say, Spend, Work
from tests.scenarios.dispatch.scene import READY, STOPPED, command, said, start

AT_WORK = {"ready-for-agent", "agent-blocked", "agent-in-progress", "agent-in-review", "needs-info"}
AGENTS = [[Work()]] * 3 + [[Say("Question: Which?")], [Exit(1)], [Say("No need.")], [Spend(6), Exit(1)]]
STRICT = pytest.mark.config("[defaults]\nmax_attempts = 1\nissue_budget_usd = 5\npacing = 2")


async def needs(world):
    """What the server has kept must always equal what is worked out afresh."""
    parts, views = world.dispatcher, world.dispatcher.views
    sources = parts.frontier, parts.tasks, parts.landings, views.tasks, views.queue, views.plans
    afresh = NeedViews(*sources, parts.settings, parts.secrets)
    assert await views.needs.listing() == await afresh.listing()
    return (await world.api.get("/api/status")).json()["needs_a_person"]


async def random_issues(world, dice):
    issues = [await world.open_issue(repo=dice.choice(list(world.repos))) for _ in range(12)]
    for place, issue in enumerate(issues):
        others = dice.sample([each for each in issues if each is not issue], dice.choice([0, 0, 1, 1, 2]))
        await issue.edit(body="\n".join(f"Blocked by {each.ref}" for each in others))
        world.model.script(*dice.choice(AGENTS), issue=issue.ref)
        if place and dice.random() < 0.15:
            await issues[0].add_sub_issue(issue)
        if label := dice.choice([None] * 6 + ["agent-hold", "needs-decision"]):
            await issue.label(label)
        if dice.random() < 0.1:
            await issue.assign("admin")
    await world.advance(2)
    for issue in issues:
        if dice.random() < 0.1:
            await issue.close("not_planned")
        elif "needs-decision" not in issue.labels and dice.random() < 0.8:
            await issue.label(*READY)
    return {issue.ref: issue for issue in issues}


async def see_to(need, issue, world, operator):
    """Does what the row says, and nothing else."""
    if need["acts"]:
        assert (await operator.does(f"task/{need['acts'][0]}", task=issue.ref)).is_success
        return
    match need["kind"]:
        case "operator":
            await operator.does("fleet/resume")
        case "question":
            await issue.comment("The first.")
        case "review":
            await issue.pull_request.merge()
        case "budget":
            await world.configure(defaults={"issue_budget_usd": 50})
        case "taken":
            await issue.unassign("admin")
        case "cycle" | "blocker" if issue.body:
            await issue.edit(body="")
        case _:
            await issue.close()


@STRICT
@pytest.mark.parametrize("seed", range(3))
async def test_a_person_who_does_only_what_is_listed_gets_all_approved_work_done(world, operator, seed):
    dice = random.Random(seed)
    world.github.limits.off()
    await operator.does("fleet/suspend")
    issues = await random_issues(world, dice)
    for _ in range(60):
        await world.advance(3600, step=False)  # for a back-off to end, and for the audit
        if not (listed := await needs(world)):
            break
        need = dice.choice(listed)
        await see_to(need, issues[need["task"]], world, operator)
    assert listed == []
    assert [
        ref for ref, issue in issues.items() if issue.state == "open" and issue.labels & (AT_WORK | STOPPED)
    ] == []
    assert world.model.prompts


@pytest.mark.config("[fleet]\nauto_dispatch = false")
async def test_a_stopped_issue_stays_listed_however_many_stop_after_it(world, operator):
    world.github.limits.off()
    issues = world.repo.seed(53, labels=lambda _: READY)
    await world.sweep()
    assert [(need["code"], need["holds_up"]) for need in await needs(world)] == [("auto_off", 52)]
    for issue in issues:
        await operator.does("task/abort", task=issue.ref)
    await world.settle()
    assert "1\N{EN DASH}50 of 53" in await operator.reads("/")
    assert issues[-1].ref in await operator.reads("/?need=stopped&page=2")

    for issue in issues[1:]:
        await issue.close()
    await world.advance(3600, step=False)
    await world.restart()
    assert [need["task"] for need in await needs(world)] == [issues[0].ref]
    assert issues[0].ref in await operator.reads("/")


@STRICT
async def test_an_act_that_cannot_help_is_neither_offered_nor_accepted(world, operator):
    world.model.script(Spend(6), Exit(1))
    spent = await start(world)
    world.model.script(Say("Question: Which?"))
    asking = await start(world)
    plan, child = await world.open_issue(), await world.open_issue()
    await plan.add_sub_issue(child)
    await plan.label(*READY)
    await world.settle()
    await child.close()
    await world.settle()

    assert [need["acts"] for need in await needs(world)] == [[], [], []]
    for issue, verbs, code in (
        (spent, ("retry", "dispatch"), "issue_budget"),
        (plan, ("retry", "dispatch"), "plan_finished"),
        (asking, ("resume", "retry", "dispatch"), "unanswered"),
    ):
        page = (await operator.get(f"/tasks/acme/app/{issue.number}")).text
        for verb in verbs:
            assert f"/do/task/{verb}" not in page
            assert (await operator.does(f"task/{verb}", task=issue.ref)).json()["code"] == code
    await command(world, asking, "/resume")
    assert "reply to its question" in said(asking)
    assert len(world.model.prompts) == 2

    await world.configure(defaults={"issue_budget_usd": 10})
    assert "Its budget was spent, and has been raised since" in await operator.reads("/")
    assert (await operator.does("task/retry", task=spent.ref)).is_success
    await world.settle()
    assert spent.labels == {"agent-in-review"}


async def test_a_row_follows_its_title_its_children_and_its_projects_name(world):
    world.model.script(Spend(2), Say("Question: Which?"))
    plan, child = await world.open_issue("First"), await world.open_issue()
    await plan.add_sub_issue(child)
    waiter = await world.approve(body=f"Blocked by #{plan.number}")
    await world.settle()

    async def row():
        [found] = [need for need in await needs(world) if need["kind"] == "unapproved"]
        return found["task"], found["title"], found["holds_up"], found["cost_usd"]

    assert await row() == (plan.ref, "First", 1, 0)
    await plan.edit(title="Second")
    await world.settle()
    assert await row() == (plan.ref, "Second", 1, 0)
    await child.label(*READY)
    await world.settle()
    assert await row() == (plan.ref, "Second", 1, 2)
    await world.approve(body=f"Blocked by #{waiter.number}")
    await world.settle()
    assert await row() == (plan.ref, "Second", 2, 2)
    await world.repo.rename("shop")
    await world.sweep()
    assert await row() == (f"acme/shop#{plan.number}", "Second", 2, 2)


async def test_the_status_has_the_first_rows_and_the_command_prints_them_all(world, monkeypatch):
    monkeypatch.setattr("bot.api.fleet.NEEDS_IN_STATUS", 2)
    for _ in range(3):
        await world.approve(body=f"Blocked by #{(await world.open_issue()).number}")
    await world.settle()

    whole, status = (await world.api.get("/api/needs")).json(), (await world.api.get("/api/status")).json()
    assert (len(whole), status["needs_a_person"], status["more_needs"]) == (3, whole[:2], 1)
    assert (await world.cli("status", "--json")).json()["needs_a_person"] == whole
