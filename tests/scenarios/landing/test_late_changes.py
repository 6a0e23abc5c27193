"""An Issue changes after its work has begun."""

import pytest

from tests.model import Hold, Say, Work
from tests.scenarios.landing.stories import (
    IN_REVIEW,
    STOPPED,
    in_review,
    merging,
    noticed,
    said_on,
    the_check,
)

pytestmark = merging


@pytest.mark.parametrize("native", [False, True])
async def test_a_blocker_added_in_review_holds_the_merge_until_it_is_done(either_world, native):
    world = either_world
    issue, pull = await in_review(world)
    blocker = await world.open_issue()
    await (issue.add_blocker(blocker) if native else issue.edit(body=f"Blocked by {blocker.ref}"))
    await pull.check("ci")
    await noticed(world)
    assert not pull.merged
    assert f"blocked by {blocker.ref}" in (await world.cli("task", "why", str(issue.ref))).out

    await blocker.close()
    await noticed(world)
    assert pull.merged


@pytest.mark.config(defaults={"landing": "merge", "checks": ["ci"], "pacing": 1})
async def test_an_issue_that_is_split_during_its_run_is_not_merged_and_does_not_pace_its_children(world):
    hold = Hold()
    world.model.script(hold, Work(), Say("Title: Do it all"))
    issue = await world.approve()
    dependent = await world.approve(body=f"Blocked by {issue.ref}")
    await world.settle()
    child = await world.approve(body=f"Parent: {issue.ref}")
    await world.settle()
    hold.release()
    await world.settle()
    await issue.pull_request.check("ci")
    await world.settle()
    assert (issue.pull_request.merged, child.labels) == (False, IN_REVIEW)

    await child.pull_request.check("ci")
    await world.settle()
    assert (issue.state, issue.labels, dependent.labels) == ("open", STOPPED, {"agent-blocked"})
    assert "its pull request is yours to merge or close" in said_on(issue)

    await issue.pull_request.merge()
    await world.settle()
    assert dependent.labels == IN_REVIEW


async def test_a_hold_that_comes_from_its_plan_names_the_plan(world):
    plan = await world.open_issue()
    child, pull = await in_review(world, body=f"Parent: {plan.ref}")
    for on, command in ((child, "/hold"), (plan, "/hold"), (pull, "/release")):
        await on.comment(command)
        await world.settle()
    assert "is on hold until a writer releases it there" in the_check(pull).title
    answer = await world.cli("task", "why", f"app#{pull.number}")
    assert answer.out.startswith(f"{child.ref}: in review in #{pull.number}: its plan {plan.ref} is on hold")


@pytest.mark.parametrize("asking", [False, True])
async def test_an_issue_that_is_split_while_its_work_rests_goes_to_a_person_in_the_end(world, asking):
    world.model.script(Work(), Say("Question: Which?") if asking else Hold())
    issue = await world.approve()
    await world.settle()
    if not asking:
        await issue.comment("/pause")
    await issue.add_sub_issue(child := await world.open_issue())
    await world.settle()
    await issue.comment("That one." if asking else "/resume")
    await world.settle()
    await child.close()
    await world.settle()
    assert (issue.labels, len(world.model.prompts)) == (STOPPED, 1)
    assert "check it and close it" in said_on(issue)
    assert "refs/hostler/rescue/" in said_on(issue)


async def test_a_repair_that_waits_for_an_assignee_says_so_for_as_long_as_it_does(world):
    issue, pull = await in_review(world)
    await issue.assign("admin")
    await pull.comment("/fix Say more")
    await world.settle()
    assert "It is held back: it is assigned to `admin`" in said_on(issue)
    await issue.unassign("admin")
    await world.settle()
    assert ("held back" in said_on(issue), len(world.model.prompts)) == (False, 2)


async def test_fix_does_not_approve_what_a_stranger_wrote_since(world):
    issue = await world.open_issue(by="stranger")
    await issue.label("ready-for-agent")
    await world.settle()
    pull = issue.pull_request
    for act in (issue.close, lambda: issue.edit(body="Something else", by="stranger"), issue.reopen):
        await act()
        await world.advance(5)
    await pull.comment("/fix the typo")
    await world.settle()
    assert "someone with no write access changed the text" in said_on(pull)
    assert len(world.model.prompts) == 1
