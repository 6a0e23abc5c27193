"""Intake, Charting and Ticketing, below the Dashboard's pages."""

import json

import pytest

from dispatch.controls.base import Actor
from dispatch.refusal import Refusal
from dispatch.sessions.draft import read_draft
from tests.model import Fail, Hold, Say, Shell
from tests.scenarios.dispatch.scene import IN_REVIEW, ONE_SLOT, finish, fleet, queue, running, start
from tests.standin import Refused

WRITER = Actor("writer", "writer")
CHART = [
    {"title": "Export"},
    {"title": "Choose the format", "parent": 1, "decision": True},
    {"title": "Write it", "parent": 1, "blocked_by": [2]},
    {"title": "Add the button", "parent": 1},
]


def proposing(draft):
    return Say(f"How about this?\n\n```draft\n{json.dumps(draft)}\n```")


async def begin(world, kind="intake", text="Let people export", **more):
    session = await world.dispatcher.sessions.begin(kind, "acme/app", text, WRITER, **more)
    await world.settle()
    return session.id


def current(world, name):
    return world.dispatcher.sessions.get(name)


async def confirm(world, name, approve=True):
    world.dispatcher.sessions.confirm(name, None, WRITER, approve=approve)
    await world.settle()


async def test_intake_with_claude_goes_on_over_a_restart_and_ends_in_one_issue(world, anywhere):
    await world.use("claude")
    world.model.script(Say("Which format?"))
    world.model.script(proposing([{"title": "Export as CSV", "body": "One row an order."}]))
    name = await begin(world)
    assert running(world) == []  # it holds a slot only during a Turn

    await world.restart()
    await world.dispatcher.sessions.say(name, "CSV")
    await world.settle()
    first, second = world.model.prompts
    assert first.thread == second.thread
    assert [each["text"] for each in current(world, name).messages] == [
        "Let people export",
        "Which format?",
        "CSV",
        "How about this?",
    ]

    await confirm(world, name, approve=False)
    await confirm(world, name, approve=False)
    [issue] = world.repo.issues
    assert (issue.title, issue.labels) == ("Export as CSV", set())


async def test_a_chart_becomes_linked_issues_once_and_decisions_wait_for_a_person(world):
    world.model.script(proposing(CHART))
    name = await begin(world, "charting")

    def lose_the_answer(call):
        raise Refused(502, "Bad Gateway")

    world.github.after("POST", r"/issues$", lose_the_answer)
    await confirm(world, name)
    await world.restart()
    plan, decision, part, button = world.repo.issues
    assert (plan.sub_issues, part.blockers) == ([decision, part, button], [decision])
    assert (decision.labels, part.labels, button.labels) == ({"needs-decision"}, {"agent-blocked"}, IN_REVIEW)
    assert button.pull_request.requested_reviewers == ["writer"]


async def test_ticketing_makes_sub_issues_of_the_issue_that_it_read(world):
    large = await world.open_issue("Rebuild billing", "Invoices and receipts.")
    world.model.script(proposing([{"title": "Invoices"}, {"title": "Receipts", "blocked_by": [1]}]))
    await confirm(world, await begin(world, "ticketing", "", issue=large.number), approve=False)
    assert "Invoices and receipts." in world.model.prompts[0].text
    assert [each.title for each in large.sub_issues] == ["Invoices", "Receipts"]


@ONE_SLOT
async def test_with_every_general_slot_taken_a_turn_starts_in_the_reserve_and_the_next_says_why_not(world):
    world.model.script(Hold(), times=None)
    await start(world)
    await begin(world)
    assert sorted(run.slot for run in fleet(world).running) == ["general", "reserve"]

    fleet_work, second = await start(world), await begin(world)
    assert "full" in world.dispatcher.sessions.why_waiting(current(world, second))
    assert [row["task"] for row in queue(world)] == [f"turn {second}", fleet_work.ref]


async def test_a_turn_cut_off_by_a_restart_is_taken_again(world):
    world.model.script(Hold())
    world.model.script(Say("Which format?"))
    name = await begin(world)
    await world.restart()
    assert current(world, name).messages[-1] == {"role": "agent", "text": "Which format?"}


async def test_a_turn_changes_no_code(world):
    world.model.script(Shell("echo changed > README.md; cat README.md"), Say("Read it."))
    await begin(world)
    await finish(world)
    assert list(await world.repo.refs()) == ["refs/heads/main"]
    assert world.github.writes == [write for write in world.github.writes if "labels" in write.path]


async def test_a_failure_and_an_unusable_draft_are_explained(world):
    world.model.script(Fail(400))
    world.model.script(proposing([{"title": ""}]))
    name = await begin(world)
    assert "could not reply" in current(world, name).error

    await world.dispatcher.sessions.say(name, "Again")
    await world.settle()
    assert "Issue 1 needs a title" in current(world, name).error


@pytest.mark.parametrize(
    ("draft", "reason"),
    [
        ([{"title": "A", "blocked_by": [2]}, {"title": "B", "blocked_by": [1]}], "wait for each other"),
        ([{"title": "A"}, {"title": "B", "parent": 1, "blocked_by": [1]}], "wait for each other"),
        ([{"title": "A", "parent": 0}], "part of 0, which is not in the draft"),
        ([], "1 to 50 Issues"),
        ("not JSON", "not valid JSON"),
        ([{"title": "A"}, {"title": "B", "depends_on": [1]}], "Issue 2 has the unknown field 'depends_on'"),
        (["A"], "Issue 1 needs a title"),
    ],
)
def test_a_draft_that_could_never_finish_is_refused(draft, reason):
    with pytest.raises(Refusal, match=reason):
        read_draft(draft)
