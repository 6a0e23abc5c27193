import pytest

from frontier.rules.refs import Ref
from tests.scenarios.frontier.stories import BLOCKED, approval, issue_status, labels_only, status
from tests.world import READY

pytestmark = labels_only


def fault(world, project):
    found = world.dispatcher.frontier.projects()[project].fault
    return found and found.code


@pytest.mark.repos("acme/app", "acme/failing", "acme/hanging", "acme/gone")
async def test_a_failing_a_hanging_and_a_gone_project_hold_up_no_other_and_keep_their_labels(world):
    troubled = ["acme/failing", "acme/hanging", "acme/gone"]
    blockers = [await world.open_issue(repo=name) for name in troubled]
    waiting = [await world.approve(body="Blocked by #1", repo=name) for name in troubled]
    await world.configure(fleet={"auto_dispatch": True})
    world.github.faults.fail, world.github.faults.hang = {"acme/failing": 502}, ["acme/hanging"]
    await world.repos["acme/gone"].uninstall()
    world.ignored |= {"acme/hanging", "a test's sweep"}
    world.github.faults.drop_webhooks = True
    for blocker in blockers:
        await blocker.close()
    await world.sweep()
    world.github.faults.drop_webhooks = False

    healthy = await world.approve()
    await world.until(lambda: healthy.pull_request)
    assert [issue.labels for issue in waiting] == [{BLOCKED}] * 3
    assert (fault(world, "acme/failing"), fault(world, "acme/gone")) == ("unreachable", "gone")
    assert all(approval(world, issue) for issue in waiting)

    await world.configure(fleet={"auto_dispatch": False})
    world.github.faults.fail, world.github.faults.hang = {}, []
    world.ignored.clear()
    await world.repos["acme/gone"].install()
    await world.advance(60)
    assert [issue.labels for issue in waiting] == [{READY}] * 3
    assert [fault(world, name) for name in troubled] == [None] * 3


async def test_a_hang_shows_as_the_projects_state(world, monkeypatch):
    monkeypatch.setattr("frontier.github.transport.DEADLINE", 0.5)
    world.github.faults.hang = ["acme/lib"]
    await world.sweep()
    assert "did not answer" in world.dispatcher.frontier.projects()["acme/lib"].fault.text
    world.github.faults.hang = []


async def test_a_blocker_in_a_failing_project_holds_its_dependent_until_it_answers(world):
    blocker = await world.open_issue(repo="acme/lib")
    await blocker.close()
    await world.sweep()
    world.github.faults.fail = {"acme/lib": 502}
    issue = await world.approve(body=f"Blocked by {blocker.ref}")
    await world.settle()
    assert (issue.labels, fault(world, "acme/app")) == ({BLOCKED}, None)
    assert "cannot be read just now" in status(issue)
    world.github.faults.fail = {}
    await world.sweep()
    assert issue.labels == {READY}


async def test_the_sweep_alone_follows_repositories_that_come_go_and_are_archived(world):
    world.github.faults.drop_webhooks = True
    issue = await world.github.add_repo("acme/web").open_issue("New here", labels=[READY])
    await world.repos["acme/lib"].archive()
    await world.repo.delete()
    await world.sweep()
    assert approval(world, issue)
    assert (fault(world, "acme/lib"), fault(world, "acme/app")) == ("archived", "gone")
    await world.advance(86400 + 60, step=False)
    assert set(world.dispatcher.frontier.projects()) == {"acme/lib", "acme/web"}


@pytest.mark.parametrize("webhooks", [True, False])
async def test_a_renamed_project_keeps_its_approvals_and_its_links(world, webhooks):
    blocker = await world.approve(repo="acme/lib")
    issue = await world.approve(body="Blocked by acme/lib#1")
    await world.settle()
    before, writes = approval(world, blocker), len(world.github.writes)
    world.github.faults.drop_webhooks = not webhooks
    await world.repos["acme/lib"].rename("core")
    await world.sweep()
    await world.restart()
    await world.advance(3600, step=False)
    assert set(world.dispatcher.frontier.projects()) == {"acme/app", "acme/core"}
    assert (approval(world, blocker), issue_status(world, issue).blockers) == (before, (Ref("acme/core", 1),))
    assert world.github.writes[writes:] == []
    await blocker.close()
    await world.sweep()
    assert issue.labels == {READY}


async def test_a_suspended_installation_is_waited_for(world):
    issue = await world.approve()
    await world.settle()
    world.github.faults.drop_webhooks = True
    await world.github.suspend("acme")
    await world.sweep()
    assert fault(world, "acme/app") == "installation_suspended"
    await world.github.unsuspend("acme")
    await world.sweep()
    assert (fault(world, "acme/app"), issue.labels) == (None, {READY})


async def test_a_spent_rate_limit_changes_no_label_and_is_caught_up_after_its_reset(world):
    blocker = await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    await world.settle()
    world.github.exhaust("acme", "graphql")
    await blocker.close()
    await world.sweep()
    assert issue.labels == {BLOCKED}
    await world.advance(3700, step=False)
    assert issue.labels == {READY}
