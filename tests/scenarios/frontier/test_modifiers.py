from frontier.rules.levels import Level
from tests.scenarios.frontier.stories import (
    BLOCKED,
    HOLD,
    NEXT,
    issue_status,
    labels_only,
    ref,
    restart_with_a_new_store,
    said,
    status,
)
from tests.world import READY

pytestmark = labels_only


async def test_urgency_flows_to_approved_blockers_and_only_what_was_lent_is_taken_back(world):
    unapproved = await world.open_issue()
    root = await world.approve(repo="acme/lib")
    own = await world.approve(labels=[NEXT])
    middle = await world.approve(body=f"Blocked by {root.ref}, #{unapproved.number} and #{own.number}")
    top = await world.approve(body=f"Blocked by #{middle.number}", labels=[NEXT, "priority:high"])
    await world.settle()
    assert (root.labels, middle.labels, unapproved.labels) == ({READY, NEXT}, {BLOCKED, NEXT}, set())
    assert (issue_status(world, root).level, issue_status(world, root).inherited_level) == (None, Level.HIGH)

    await restart_with_a_new_store(world)
    await top.unlabel(NEXT, "priority:high")
    await world.settle()
    assert (root.labels, middle.labels, own.labels) == ({READY}, {BLOCKED}, {READY, NEXT})
    assert issue_status(world, root).inherited_level is None


async def test_the_highest_level_counts_but_only_a_writer_raises_it(world):
    issue = await world.approve(labels=["priority:low"])
    await issue.label("priority:critical", by="triager")
    await issue.unlabel("priority:low", by="triager")
    await world.settle()
    assert issue_status(world, issue).level is Level.LOW
    await issue.label("priority:high")
    await world.settle()
    assert issue_status(world, issue).level is Level.HIGH


async def test_anyone_may_hold_and_only_a_writer_lifts_it(world):
    issue = await world.approve()
    await issue.label(HOLD, by="triager")
    await issue.unlabel(HOLD, by="triager")
    await world.settle()
    assert (issue.labels, issue_status(world, issue).veto.code, said(issue)) == ({READY, HOLD}, "hold", [])
    await issue.unlabel(HOLD)
    await world.settle()
    assert (issue.labels, issue_status(world, issue).veto) == ({READY}, None)


async def test_modifiers_set_through_hostler_count_at_once_and_survive_a_new_store(world):
    issue = await world.approve(labels=["priority:critical"])
    await world.settle()
    frontier = world.dispatcher.frontier
    frontier.set_level(ref(issue), Level.LOW)
    frontier.set_hold(ref(issue), True)
    assert (issue_status(world, issue).level, issue_status(world, issue).on_hold) == (Level.LOW, True)
    await world.settle()
    await restart_with_a_new_store(world)
    assert issue.labels == {READY, HOLD, "priority:low"}
    assert (issue_status(world, issue).level, issue_status(world, issue).on_hold) == (Level.LOW, True)


async def test_a_persons_labels_and_a_hold_added_while_hostler_writes_survive(world):
    blocker = await world.open_issue()
    hook = world.github.before("POST", r"/issues/2/labels$", lambda _: issue.label(HOLD, "area: api/v2"))
    issue = await world.approve(body=f"Blocked by #{blocker.number}", labels=["bug"])
    await world.settle()
    assert (hook.fired, issue.labels) == (1, {BLOCKED, HOLD, "bug", "area: api/v2"})
    assert not [call for call in world.github.calls if call.method == "PUT"]


async def test_a_hold_renewed_while_hostler_lifts_the_old_one_survives(world):
    issue = await world.approve(labels=[HOLD])
    await world.settle()

    async def renew(_):
        await issue.unlabel(HOLD)
        await issue.label(HOLD)

    world.github.before("DELETE", r"/labels/agent-hold$", renew)
    world.dispatcher.frontier.set_hold(ref(issue), False)
    await world.settle()
    assert (issue.labels, issue_status(world, issue).on_hold) == ({READY, HOLD}, True)


async def test_an_assignee_other_than_the_approver_vetoes(world):
    issue = await world.approve(assignees=["writer"])
    await world.settle()
    assert issue_status(world, issue).veto is None
    await issue.assign("admin")
    await world.settle()
    assert (issue.labels, issue_status(world, issue).veto.code) == ({READY}, "assigned")
    assert "assigned to `admin`" in status(issue)


async def test_someone_elses_open_pull_request_vetoes_until_it_is_closed(world):
    issue = await world.approve()
    await world.settle()
    await world.repo.commit({"a.txt": "a"}, branch="theirs")
    pull = await world.repo.open_pull("theirs", body=f"Closes #{issue.number}")
    await world.configure(fleet={"auto_dispatch": True})
    assert world.repo.pulls == [pull]
    assert f"someone else's pull request closes it: {pull.ref}" in status(issue)

    world.github.faults.drop_webhooks = True
    await pull.close()
    await world.sweep()
    assert issue.labels == {"agent-in-review"}
