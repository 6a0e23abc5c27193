import time

import pytest

from tests.scenarios.frontier.stories import BLOCKED, labels_only, ref
from tests.world import READY

pytestmark = labels_only


async def pick(world):
    """Turns Auto-dispatch on with no sweep, so that only the pre-selection check can see what changed."""
    await world.configure(fleet={"auto_dispatch": True}, settle=False)
    world.dispatcher.reload_config()
    world.dispatcher.trigger.now()
    await world.settle()


@pytest.mark.config('[fleet]\nsweep = "1h"')
async def test_a_blocker_reopened_or_linked_just_before_a_pick_stops_it(world):
    done, other = await world.open_issue(repo="acme/lib"), await world.open_issue()
    await done.close()
    reopened, linked = await world.approve(body=f"Blocked by {done.ref}"), await world.approve()
    await world.settle()
    world.github.faults.drop_webhooks = True
    await done.reopen()
    await linked.add_blocker(other)
    await pick(world)
    assert (reopened.labels, linked.labels, world.repo.pulls) == ({BLOCKED}, {BLOCKED}, [])


@pytest.mark.config('[fleet]\nsweep = "1h"\n[defaults]\npacing = 1')
@pytest.mark.parametrize("blockers_repo", ["acme/app", "acme/lib"])
async def test_a_blocker_closed_just_before_a_pick_lets_its_dependent_join(world, blockers_repo, monkeypatch):
    monkeypatch.setattr("frontier.check.RIVAL_DEADLINE", 60)
    blocker = await world.open_issue(repo=blockers_repo)
    urgent = await world.approve(body=f"Blocked by {blocker.ref}", labels=["priority:high"])
    ordinary = await world.approve()
    await world.settle()
    world.github.faults.drop_webhooks = True
    await blocker.close()
    await pick(world)
    assert (urgent.labels, ordinary.labels) == ({"agent-in-review", "priority:high"}, {READY})


@pytest.mark.config('[fleet]\nsweep = "1h"')
async def test_a_blocks_or_parent_line_written_just_before_a_pick_stops_it(world):
    blocked, plan, free = await world.approve(), await world.approve(), await world.approve()
    await world.settle()
    world.github.faults.drop_webhooks = True
    await world.open_issue(body=f"Blocks {blocked.ref}", repo="acme/lib")
    await world.approve(body=f"Parent: {plan.ref}", repo="acme/lib")
    await world.open_issue(body=f"Blocks {free.ref}", repo="acme/lib", by="stranger")
    await pick(world)
    assert (blocked.labels, plan.labels) == ({BLOCKED}, {BLOCKED})
    assert world.repo.pulls == [free.pull_request]


async def test_a_blocks_line_in_a_project_that_was_never_read_holds_only_the_issue_it_names(stopped_world):
    world = stopped_world
    blocked, free = await world.approve(), await world.approve()
    blocker = await world.open_issue(body=f"Blocks {blocked.ref}. Related to {free.ref}.", repo="acme/lib")
    world.github.faults.fail = {"acme/lib": 502}
    await world.start()
    await pick(world)
    assert world.repo.pulls == [free.pull_request]
    (waiting,) = (await world.api.get("/api/queue")).json()
    assert f"it may have to wait for {blocker.ref}" in waiting["why"]

    world.github.faults.fail = {}
    await world.sweep()
    await world.advance(60)
    assert (blocked.labels, blocked.pull_request) == ({BLOCKED}, None)


@pytest.mark.config('[fleet]\nsweep = "1h"')
@pytest.mark.parametrize("home", ["acme/app", "acme/lib"])
@pytest.mark.parametrize("adopted_just_now", [False, True])
async def test_a_blocks_line_aimed_at_its_plan_just_before_a_pick_stops_it(world, home, adopted_just_now):
    top, plan = await world.open_issue(repo=home), await world.open_issue(repo=home)
    await top.add_sub_issue(plan)
    child = await world.approve(body="" if adopted_just_now else f"Parent: {plan.ref}")
    await world.settle()
    world.github.faults.drop_webhooks = True
    if adopted_just_now:
        await plan.add_sub_issue(child)
    await world.open_issue(body=f"Blocks {top.ref}", repo="acme/lib")
    await pick(world)
    assert (child.labels, world.repo.pulls) == ({BLOCKED}, [])


@pytest.mark.parametrize("through_its_plan", [False, True])
async def test_an_old_blocks_line_in_a_project_that_was_never_read_is_found(stopped_world, through_its_plan):
    world = stopped_world
    plan = await world.open_issue()
    child = await world.approve(body=f"Parent: {plan.ref}")
    named = plan if through_its_plan else child
    blocker = await world.open_issue(body=f"Blocks {named.ref}", repo="acme/lib")
    for _ in range(160):
        await world.open_issue(body=f"Related to {named.ref}", repo="acme/lib")
    world.github.faults.fail = {"acme/lib": 502}
    await world.start()
    await pick(world)
    assert world.repo.pulls == []
    (waiting,) = (await world.api.get("/api/queue")).json()
    assert f"it may have to wait for {blocker.ref}" in waiting["why"]


async def test_the_brief_holds_writers_comments_and_what_visible_blockers_delivered(world):
    vault = world.github.add_repo("acme/vault", private=True)
    secret, blocker = await vault.open_issue("Secret"), await world.open_issue("Add the table")
    await world.repo.commit({"a.txt": "a"}, branch="theirs")
    await (await world.repo.open_pull("theirs", body=f"Adds `users`. Closes #{blocker.number}")).merge()
    await secret.close()
    issue = await world.approve("Serve it", f"Blocked by #{blocker.number} and {secret.ref}")
    await world.stop()
    for n in range(101):
        await issue.comment(f"Note {n}", by="writer" if n in (0, 100) else "stranger")
    await world.start()

    brief = await world.dispatcher.frontier.check(ref(issue), lambda _: False)
    assert [comment.body for comment in brief.comments] == ["Note 0", "Note 100"]
    assert [(each.title, each.summary[:13]) for each in brief.delivered] == [
        ("Add the table", "Adds `users`.")
    ]
    assert (brief.base_sha, brief.branch_sha) == (await world.repo.head(), None)


async def test_reading_a_label_and_checking_it_take_three_round_trips(world):
    blocker = await world.open_issue(repo="acme/lib")
    await blocker.close()
    issue = await world.open_issue(body=f"Blocked by {blocker.ref}")
    await issue.comment("Mind the cache", by="admin")
    await world.advance(120)
    world.github.faults.latency_ms = 200
    began = time.monotonic()
    await issue.label(READY)
    await world.settle()
    await world.dispatcher.frontier.check(ref(issue), lambda _: False)
    assert world.github.round_trips(began) <= 3
