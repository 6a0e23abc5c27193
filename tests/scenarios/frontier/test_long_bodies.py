"""Anyone can open an Issue of 65 KB, and parsing one can take half a second."""

import pytest

from frontier import link_reader
from tests.scenarios.frontier.stories import BLOCKED, labels_only, restart_with_a_new_store
from tests.world import READY

PADDING = "\n\n" + "a\n\n" * 2000


@pytest.fixture
def parsed(monkeypatch):
    """The numbers of the Issues whose long bodies were parsed."""
    numbers, parse = set(), link_reader._read_long_body

    def spy(body, ref, host):
        numbers.add(ref.number)
        return parse(body, ref, host)

    monkeypatch.setattr(link_reader, "_read_long_body", spy)
    return numbers


@pytest.mark.parametrize("webhooks", [True, False])
async def test_strangers_long_issues_are_never_parsed_and_hold_nothing(world, parsed, webhooks):
    world.github.faults.drop_webhooks = not webhooks
    wanted = await world.open_issue()
    body = f"Blocks #{wanted.number}{PADDING}"
    await world.open_issue(body=body, by="stranger")
    await world.open_issue(body=body, by="stranger", labels=[READY], form=True)
    await wanted.label(READY)
    await world.sweep()
    await world.advance(3600, step=False)
    assert (wanted.labels, parsed) == ({"agent-in-review"}, set())


@labels_only
@pytest.mark.parametrize("how", ["label", "command"])
async def test_a_strangers_long_issue_waits_for_its_blocker_once_approved(world, how):
    blocker = await world.open_issue()
    body = f"Blocked by #{blocker.number}{PADDING}"
    issue = await world.open_issue(body=body, by="stranger", labels=[READY], form=True)
    await world.advance(2)
    await (issue.label(READY) if how == "label" else issue.comment("/dispatch"))
    await world.advance(120)
    assert issue.labels == {BLOCKED}
    await restart_with_a_new_store(world)
    assert issue.labels == {BLOCKED}


@pytest.mark.parametrize(("author", "labels"), [("writer", []), ("stranger", [READY, "agent-hold"])])
async def test_a_long_blocker_whose_webhook_was_lost_is_found_before_the_start(world, author, labels):
    wanted = await world.open_issue()
    await world.settle()
    world.github.faults.drop_webhooks = True
    blocker = await world.open_issue(body=f"Blocks #{wanted.number}{PADDING}", by=author)
    await blocker.label(*labels)
    world.github.faults.drop_webhooks = False
    await wanted.label(READY)
    await world.settle()
    assert (wanted.labels, world.model.prompts) == ({BLOCKED}, [])
