import pytest

from tests.scenarios.frontier.stories import (
    BLOCKED,
    HOLD,
    HUMAN,
    issue_status,
    labels_only,
    ref,
    restart_with_a_new_store,
    said,
    status,
)
from tests.world import READY

pytestmark = labels_only


@pytest.mark.parametrize("webhooks", [True, False])
async def test_an_issue_waits_for_every_kind_of_blocker_and_goes_back_by_itself(world, webhooks):
    world.github.faults.drop_webhooks = not webhooks
    catch_up = world.settle if webhooks else world.sweep
    linked, written = await world.open_issue(), await world.open_issue(repo="acme/lib")
    issue = await world.open_issue(body=f"Depends on {written.ref}")
    await issue.add_blocker(linked)
    declaring = await world.open_issue(body=f"Blocks {issue.ref}", repo="acme/lib")
    await issue.label(READY)
    for blocker in (linked, written, declaring):
        await catch_up()
        assert issue.labels == {BLOCKED}
        await blocker.close()
    await catch_up()
    assert issue.labels == {READY}

    await declaring.reopen()
    await catch_up()
    assert (issue.labels, said(issue)) == ({BLOCKED}, [])
    assert world.dispatcher.frontier.dependents(ref(declaring)) == [ref(issue)]


async def test_blocks_counts_only_from_text_that_a_writer_wrote_or_approved(world):
    issue = await world.approve()
    claim = await world.open_issue(body=f"Blocks #{issue.number}", by="stranger")
    await world.settle()
    assert issue.labels == {READY}
    await claim.label(READY)
    await world.settle()
    assert issue.labels == {BLOCKED}


async def test_a_blocker_closed_as_not_planned_holds_the_issue_and_says_so(world):
    blocker = await world.open_issue()
    issue = await world.approve()
    await issue.add_blocker(blocker)
    await blocker.close("not_planned")
    await world.settle()
    assert issue.labels == {BLOCKED}
    assert f"| {blocker.ref} | was closed as not planned | a GitHub dependency |" in status(issue)

    await issue.remove_blocker(blocker)
    await world.settle()
    assert issue.labels == {READY}
    assert "not planned" not in status(issue)


async def test_why_names_a_blocker_once_and_only_while_it_blocks(world):
    issue = await world.approve()
    blocker = await world.open_issue(body=f"Blocks {issue.ref}", repo="acme/lib")
    await issue.comment("/why")
    await world.settle()
    assert status(issue).count("blocked by") == 1
    assert f"| {blocker.ref} | open, and not approved | the description of {blocker.ref} |" in status(issue)

    await blocker.close()
    await world.settle()
    assert "blocked by" not in status(issue)


async def test_duplicates_and_transfers_hand_over(world):
    duplicate, original = await world.open_issue(), await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{duplicate.number}")
    await duplicate.close("duplicate", duplicate_of=original)
    await world.settle()
    assert issue_status(world, issue).blockers == (ref(original),)

    moved = await original.transfer(world.repos["acme/lib"])
    await world.settle()
    assert (issue.labels, issue_status(world, issue).blockers) == ({BLOCKED}, (ref(moved),))
    await moved.close()
    await world.settle()
    assert issue.labels == {READY}


async def test_what_cannot_be_read_holds_the_issue_with_that_as_the_reason(world):
    deleted = await world.open_issue()
    unseen = await world.github.add_repo("acme/vault", private=True, installed=False).open_issue("Secret")
    bodies = [f"#{deleted.number}", "#999", "#2147483647", "nobody/nothing#1", unseen.ref]
    held = [await world.approve(body=f"Blocked by {body}") for body in bodies]
    linked = await world.approve()
    await linked.add_blocker(unseen)
    await deleted.delete()
    await world.settle()
    assert [issue.labels for issue in (*held, linked)] == [{BLOCKED}] * 6
    assert "was deleted" in status(held[0])
    assert all("cannot be read" in status(issue) for issue in held[1:])
    assert "a blocker that the App may not see" in status(linked)


async def test_a_pull_request_blocks_until_it_is_merged(world):
    await world.repo.commit({"a.txt": "a"}, branch="theirs")
    pull = await world.repo.open_pull("theirs")
    issue = await world.approve(body=f"Depends on #{pull.number}")
    await pull.close()
    await world.sweep()
    assert "closed without being merged" in status(issue)
    await pull.reopen()
    await pull.merge()
    await world.settle()
    assert issue.labels == {READY}


async def test_a_blocker_in_an_unwatched_repository_is_rechecked_at_no_cost(world):
    upstream = await world.github.add_repo("other/tool", installed=False).open_issue("Fix it upstream")
    issue = await world.approve(body=f"Blocked by {upstream.ref}")
    await world.advance(180)
    charged = world.github.requests["charged"]
    await world.advance(120)
    assert (issue.labels, world.github.requests["charged"]) == ({BLOCKED}, charged)
    await upstream.close()
    await world.advance(60)
    assert issue.labels == {READY}


async def test_a_cycle_is_named_member_by_member_even_through_unapproved_issues(world):
    first = await world.open_issue(body="Blocked by acme/lib#1")
    second = await world.open_issue(body="Blocked by #2", repo="acme/lib")
    await world.open_issue(body=f"Blocked by {first.ref}", repo="acme/lib")
    await first.label(READY)
    await world.settle()
    assert "cycle: acme/app#1, acme/lib#1, acme/lib#2 wait for each other" in status(first)
    await second.edit(body="")
    await world.settle()
    assert "cycle" not in status(first)


async def test_a_status_comment_reveals_no_title(world):
    secret = await world.github.add_repo("acme/vault", private=True).open_issue("Buy the competitor")
    await secret.close("not_planned")
    issue = await world.approve(body=f"Blocked by {secret.ref}")
    await world.settle()
    assert "not planned" in status(issue)
    assert "competitor" not in status(issue)


async def test_more_than_200_blockers_hold_the_issue_and_none_is_read(world):
    issue = await world.approve(body="Blocked by " + ", ".join(f"#{n}" for n in range(2, 4000)))
    await world.settle()
    assert issue.labels == {BLOCKED}
    assert "more than 200 blockers" in status(issue)
    assert not [call for call in world.github.calls if call.path.endswith("/issues/2")]


async def test_a_plan_is_not_work_and_goes_to_a_person_when_its_last_child_is_done(world):
    native = await world.open_issue()
    plan = await world.open_issue()
    await plan.add_sub_issue(native)
    naming = await world.approve(body=f"Parent: {plan.ref}", repo="acme/lib")
    await plan.label(READY)
    await native.close()
    await world.advance(700, step=False)
    assert (plan.labels, naming.labels) == ({BLOCKED}, {READY})
    assert f"waits for its children: {naming.ref}" in status(plan)

    await naming.close()
    await world.settle()
    assert plan.labels == {HUMAN}
    assert "@writer All the children of this plan are done" in said(plan)[-1]
    assert "Left to a person" in status(plan)
    (waiting,) = (await world.api.get("/api/status")).json()["needs_a_person"]
    assert waiting["task"] == str(plan.ref)
    assert "check it and close it" in (await world.cli("task", "why", str(plan.ref))).out

    await plan.close()
    await world.settle()
    assert (await world.api.get("/api/status")).json()["needs_a_person"] == []


async def test_a_new_store_does_not_take_a_finished_plan_for_work(world):
    plan = await world.approve()
    child = await world.approve(body=f"Parent: #{plan.number}")
    await world.settle()
    await world.stop()
    await child.close()
    await child.unlabel(READY)
    await restart_with_a_new_store(world)
    assert plan.labels == {HUMAN}


async def test_an_unapproved_issue_cannot_make_another_a_plan(world):
    issue = await world.approve()
    await world.approve(body=f"Parent: #{issue.number}", by="stranger", form=True)
    await world.settle()
    assert issue.labels == {READY}


async def test_children_inherit_a_plans_hold_and_its_blockers_from_outside(world):
    outside, plan, part, child = [await world.open_issue() for _ in range(4)]
    await plan.add_sub_issue(part)
    await part.add_sub_issue(child)
    await plan.edit(body=f"Blocked by #{outside.number} and #{part.number}")
    await child.label(READY)
    await world.settle()
    assert (child.labels, issue_status(world, child).blockers) == ({BLOCKED}, (ref(outside),))

    await outside.close()
    await plan.label(HOLD)
    await world.settle()
    assert (child.labels, issue_status(world, child).on_hold) == ({READY}, True)
    assert f"its plan {plan.ref} is on hold" in status(child)
