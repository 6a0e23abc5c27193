"""A plan on a server with no public address: no child waits for the sweep. Times are the injected clock's."""

import pytest

from tests.model import Say, Write
from tests.scenarios.frontier.test_polling import without_webhook
from tests.scenarios.landing.stories import the_check
from tests.scenarios.plans.stories import is_in, one_repository, plan_of, pulls_of, runs, status
from tests.scenarios.plans.test_conflicts import KEEP_BOTH
from tests.standin.model.checks import WorkflowRun

pytestmark = [one_repository, pytest.mark.config(fleet={"sweep": "1h"})]
A_POLL = 5


@pytest.fixture(autouse=True)
async def polling(world):
    await without_webhook(world)


async def hand_over(world, plan):
    await plan.comment("/dispatch together")
    await world.advance(A_POLL)


def add_ci(world, job):
    world.repo.add_workflow(jobs={job: lambda sha: None}, events=("pull_request",), branches=("hostler/*",))


@pytest.mark.parametrize("ci", [False, True])
async def test_six_children_that_all_add_to_a_changelog_follow_each_other_in(world, ci):
    world.github.faults.mergeable_s = 8
    world.model.default = lambda prompt: [KEEP_BOTH, Say("Kept both.")]
    plan, children = await plan_of(world, *[[]] * 6)
    for child in children:
        world.model.script(Write("CHANGES", f"{child.title}\n"), Say("Noted it."), issue=child.ref)
    await hand_over(world, plan)

    for _ in range(60):
        for pull in [pull for child in children for pull in pulls_of(world, child) if not pull.merged]:
            if ci and all(check.name != "ci" for check in pull.checks):
                await pull.check("ci", app="builder")  # it shows only once it has a result
        await world.advance(A_POLL)
        if all(is_in(world, child) for child in children):
            break

    assert [the_check(pulls_of(world, each)[0]).title for each in children if not is_in(world, each)] == []
    assert sum(runs(world, *children)) > len(children)  # conflicts were repaired on the way


async def test_checks_are_asked_for_free_of_charge_and_only_while_they_run(world):
    add_ci(world, "ci")
    plan, children = await plan_of(world, *[[]] * 8)
    await hand_over(world, plan)
    await world.advance(15)
    calls, charged = len(world.github.calls), world.github.requests["charged"]
    await world.advance(47.5)
    asked = world.github.calls[calls:]
    heads = {pulls_of(world, child)[0].head_sha for child in children}
    assert {call.path.split("/")[-2] for call in asked if call.path.endswith("/check-runs")} == heads
    assert len(asked) * 60 / 47.5 <= 900 / 3
    assert world.github.requests["charged"] == charged

    for child in children:
        await pulls_of(world, child)[0].check("ci")
    await world.advance(2 * A_POLL)
    assert all(is_in(world, child) for child in children)
    await world.advance(130)
    calls = len(world.github.calls)
    await world.advance(10)
    assert {call.path for call in world.github.calls[calls:]} == {"/repos/acme/app/issues"}


async def test_a_check_that_wants_a_label_on_one_child_is_named_and_the_label_frees_it(world):
    add_ci(world, "label")
    plan, [child, dependent] = await plan_of(world, [], [0])
    world.model.script(Write("a.txt", "a\n"), Say("Added it."), issue=child.ref)
    world.model.script(Say("It needs a label, which I cannot add."), issue=child.ref)
    await hand_over(world, plan)
    [pull] = pulls_of(world, child)
    await pull.check("label", "failure", log="##[error]Add a semver label")
    await world.advance(300)

    [need] = (await world.api.get("/api/status")).json()["needs_a_person"]
    for told in (await status(world, plan), the_check(pull).title, str(need)):
        assert '"label" failed' in told
        assert 'writer can do what it asks or rerun it, or set ignore_checks = ["label"]' in told

    await pull.label("semver: minor")
    await world.advance(10)  # its workflow is slow to start
    await pull.check("label", workflow_run=WorkflowRun("ci.yml", "pull_request", 9))
    await world.advance(2 * A_POLL)
    assert (is_in(world, child), runs(world, child, dependent)) == (True, [2, 1])


@pytest.mark.parametrize("act", ["sign", "ignore"])
async def test_an_unsigned_cla_on_one_child_is_ended_by_either_act_that_is_named(world, act):
    await world.configure(fleet={"sweep": "1m"})
    await world.restart()
    add_ci(world, "ci")
    plan, [child] = await plan_of(world, [])
    world.model.script(Write("a.txt", "a\n"), Say("Added it."), issue=child.ref)
    world.model.script(Say("I cannot sign it."), issue=child.ref)
    await hand_over(world, plan)
    [pull] = pulls_of(world, child)
    await pull.check("ci")
    await world.repo.status(pull.head_sha, "cla", "failure", "Sign the CLA")
    await world.advance(A_POLL)
    await world.advance(900, step=False)
    assert 'do what it asks or rerun it, or set ignore_checks = ["cla"]' in the_check(pull).title

    if act == "sign":
        await world.repo.status(pull.head_sha, "cla")
    else:
        await world.configure(defaults={"ignore_checks": ["cla"]})
    await world.advance(61)
    assert is_in(world, child)
