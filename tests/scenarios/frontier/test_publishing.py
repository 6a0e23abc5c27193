import pytest

from frontier.rules.refs import Ref
from tests.scenarios.frontier.stories import BLOCKED, labels_only, ref, restart_with_a_new_store, said, status
from tests.standin import Refused
from tests.world import READY

pytestmark = labels_only


def lose_the_answer(_):
    raise Refused(502, "Bad gateway")


async def test_missing_labels_are_created_under_their_configured_names(stopped_world):
    world = stopped_world
    await world.configure(labels={"ready": "🤖 go", "blocked": "state/waiting?"})
    issue = await world.open_issue(body="Blocked by #2", labels=["🤖 Go"])
    blocker = await world.open_issue()
    await world.start()
    assert {"🤖 Go", "state/waiting?", "agent-hold", "priority:high"} <= world.repo.labels
    assert issue.labels == {"state/waiting?"}
    await blocker.close()
    await world.settle()
    assert issue.labels == {"🤖 Go"}


async def test_a_new_label_name_takes_effect_without_a_restart(world):
    issue = await world.open_issue(body="Blocked by #1 and #2", labels=["go"])
    await world.open_issue()
    await world.advance(60)
    await world.configure(labels={"ready": "go"})
    assert issue.labels == {BLOCKED}


async def test_the_status_comment_is_edited_in_place_and_only_when_its_meaning_changes(world):
    issue = await world.approve()
    await world.settle()
    frontier = world.dispatcher.frontier
    frontier.set_status(ref(issue), "Not worth a comment", create=False)
    await world.settle()
    assert said(issue) == []
    for text in ("Running", "Running", "Done"):
        frontier.set_status(ref(issue), text)
        await world.sweep()
    assert "Done" in status(issue)
    assert issue.comments[0].edits == 1


async def test_a_comment_whose_answer_was_lost_is_not_made_twice_even_by_a_new_store(world):
    issue = await world.approve()
    await world.settle()
    hook = world.github.after("POST", r"/comments$", lose_the_answer, times=2)
    for _ in range(2):
        world.dispatcher.frontier.set_status(ref(issue), "Running")
        world.dispatcher.frontier.announce(ref(issue), "question-1", "Which database?")
        await world.advance(120)
        await restart_with_a_new_store(world)
    assert hook.fired == 2
    assert "Running" in status(issue)
    assert [body.endswith("Which database?") for body in said(issue)] == [True, False]


async def test_what_is_unpublished_at_a_stop_is_published_after_it(world):
    issue = await world.approve()
    await world.settle()
    world.github.faults.fail = {"acme/app": 502}
    world.dispatcher.frontier.set_hold(ref(issue), True)
    world.dispatcher.frontier.announce(ref(issue), "stop", "Stopped")
    await world.sweep()
    await world.stop()
    world.github.faults.fail = {}
    await world.start()
    assert (issue.labels, len(said(issue))) == ({READY, "agent-hold"}, 1)


async def test_a_deleted_status_comment_is_made_again_and_a_long_one_is_cut(world):
    issue = await world.approve()
    await world.settle()
    world.dispatcher.frontier.set_status(ref(issue), "Running")
    await world.settle()
    await issue.comments[0].delete()
    world.dispatcher.frontier.set_status(ref(issue), "long " * 20_000)
    world.dispatcher.frontier.announce(ref(issue), "report", "long " * 20_000)
    await world.settle()
    assert [len(body) for body in said(issue)] == [65_536, 65_536]


async def test_a_settled_world_makes_no_writes(world):
    await world.approve(body="Blocked by #2", labels=["priority-next"])
    await world.approve(body="Blocked by #1")
    await world.approve(by="stranger", form=True)
    await world.settle()
    writes = len(world.github.writes)
    await world.advance(3600, step=False)
    await world.restart()
    await restart_with_a_new_store(world)
    assert world.github.writes[writes:] == []


async def test_opening_and_linking_issues_can_be_repeated(world):
    frontier, plan, blocker = world.dispatcher.frontier, await world.open_issue(), await world.open_issue()
    for _ in range(2):
        opened = await frontier.open_issue("acme/app", "A part", "Its body", key="part-1")
        await frontier.link(opened, blocked_by=ref(blocker), parent=ref(plan))
    (part,) = plan.sub_issues
    assert (opened, part.blockers, len(world.repo.issues)) == (Ref("acme/app", 3), [blocker], 3)
    assert (await frontier.read(opened)).approval is None


@pytest.mark.parametrize("restart", [False, True])
async def test_release_gives_plain_labels_back_and_adopt_watches_again(world, restart):
    root = await world.approve()
    issue = await world.approve(body=f"Blocked by #{root.number}", labels=["priority-next"])
    await world.settle()
    await world.dispatcher.frontier.release("acme/app")
    assert (root.labels, issue.labels) == ({READY}, {READY, "priority-next"})
    await (world.restart() if restart else world.sweep())
    assert list(world.dispatcher.frontier.projects()) == ["acme/lib"]
    assert issue.labels == {READY, "priority-next"}

    assert await world.dispatcher.frontier.adopt("acme/app") == 2
    await world.settle()
    assert issue.labels == {BLOCKED, "priority-next"}
