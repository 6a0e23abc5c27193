import pytest

from tests.scenarios.frontier.stories import BLOCKED, approval, issue_status, labels_only
from tests.standin import Refused
from tests.world import READY

pytestmark = labels_only


@pytest.fixture
def heard(world):
    """The comments that reach the slash commands."""
    comments = []

    async def listen(comment):
        comments.append(comment)
        return True

    world.dispatcher.on_comment = listen
    return comments


@pytest.mark.parametrize(
    "faults", [{"drop_webhooks": True}, {"duplicate_webhooks": True, "reorder_webhooks": True}]
)
async def test_lost_repeated_and_reordered_webhooks_give_one_run_all_the_same(world, faults):
    await world.configure(fleet={"auto_dispatch": True})
    for name, value in faults.items():
        setattr(world.github.faults, name, value)
    issue = await world.open_issue()
    await issue.label(READY)
    await issue.edit(body="With more detail")
    await world.advance(120)
    assert issue.labels == {"agent-in-review"}
    assert len(world.repo.pulls) == len(world.model.prompts) == 1


async def test_an_idle_sweep_is_charged_nothing_and_an_idle_hour_next_to_nothing(stopped_world):
    world = stopped_world
    world.repo.seed(250, labels=lambda n: [READY] * (n % 10 == 0), at=world.clock.now() - 600)
    await world.start()
    await world.advance(180)
    charged = world.github.requests["charged"]
    await world.advance(300)
    assert world.github.requests["charged"] == charged
    await world.advance(3300)
    assert world.github.requests["charged"] - charged <= 6 * len(world.repos)


async def test_a_query_too_heavy_for_github_is_asked_in_smaller_parts(stopped_world):
    def time_out(_):
        raise Refused(502, "We couldn't respond to your request in time.")

    world = stopped_world
    world.repo.seed(30, labels=lambda n: [READY])
    hook = world.github.before("POST", r"\$full20", time_out, times=None)
    await world.start()
    assert hook.fired
    assert len(list(world.dispatcher.frontier.issue_statuses())) == 30


async def test_a_failed_read_is_not_taken_for_an_empty_one(world):
    def fail(_):
        raise Refused(502, "Bad gateway")

    world.github.faults.drop_webhooks = True
    issue = await world.approve()
    hook = world.github.before("GET", r"/permission$", fail, times=None)
    await world.sweep()
    assert (issue.labels, issue_status(world, issue)) == ({READY}, None)
    hook.remove()
    await world.sweep()
    assert approval(world, issue)


async def test_a_restart_does_not_read_everything_again(stopped_world):
    world = stopped_world
    world.repo.seed(250, labels=lambda n: [READY] * (n % 10 == 0), at=world.clock.now() - 600)
    await world.start()
    await world.advance(120)
    await world.stop()
    late = await world.approve()
    calls = len(world.github.calls)
    await world.start()
    assert len(list(world.dispatcher.frontier.issue_statuses())) == 26
    assert approval(world, late)
    assert sum(call.path.endswith("/issues") for call in world.github.calls[calls:]) == len(world.repos)


async def test_more_changes_in_one_second_than_fit_on_a_page_are_all_found(world):
    world.github.faults.drop_webhooks = True
    world.repo.seed(150)
    await world.sweep()
    for number in (1, 75, 150):
        await world.repo.issue(number).label(READY)
        await world.sweep()
        assert approval(world, world.repo.issue(number))


async def test_the_audit_finds_a_blocker_that_vanished_without_a_sign(world):
    blocker = await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    await world.advance(120)
    world.github.faults.drop_webhooks = True
    await blocker.delete()
    await world.advance(3480, step=False)
    assert (issue.labels, issue_status(world, issue).held.code) == ({BLOCKED}, "deleted")


async def test_comments_are_passed_on_once_and_in_order_with_or_without_webhooks(world, heard):
    issue = await world.open_issue()
    first = await issue.comment("one")
    await world.settle()
    world.github.faults.drop_webhooks = True
    await issue.comment("two", by="stranger")
    await (await world.open_issue()).comment("three")
    await world.sweep()
    await first.edit("/abort")
    await world.advance(120)
    assert [(each.body, each.by_writer) for each in heard] == [("one", True), ("two", False), ("three", True)]


async def test_an_edit_made_before_a_comment_is_seen_runs_nothing(world, heard):
    world.github.faults.drop_webhooks = True
    issue = await world.open_issue()
    await (await issue.comment("Thanks", by="admin")).edit("/dispatch", by="writer")
    await (await issue.comment("As first written")).edit("/abort")
    await world.sweep()
    assert [each.body for each in heard] == ["As first written"]


async def test_comments_from_before_the_watch_are_never_run_and_those_made_while_down_are(stopped_world):
    world = stopped_world
    before, during = await world.open_issue(), await world.open_issue()
    await before.comment("/hold")
    await world.start()
    await world.stop()
    await during.comment("/hold")
    await world.start()
    assert (before.labels, during.labels) == (set(), {"agent-hold"})


@pytest.mark.config('[fleet]\nsweep = "1s"')
async def test_a_sweep_each_second_follows_each_change_and_then_costs_nothing(world):
    world.github.faults.drop_webhooks = True
    blocker = await world.open_issue()
    issue = await world.approve(body=f"Blocked by #{blocker.number}")
    for change, label in [(blocker.close, READY), (blocker.reopen, BLOCKED)] * 2:
        await change()
        await world.advance(1)
        assert issue.labels == {label}
    await world.advance(5)
    charged = world.github.requests["charged"]
    await world.advance(20)
    assert world.github.requests["charged"] == charged
