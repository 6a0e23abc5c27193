"""A session's draft, from the editor's fields to Issues on GitHub."""

import asyncio

import pytest

from bot.dashboard.drafts import draft_from
from dispatch.refusal import Refusal
from tests.scenarios.dispatch.test_sessions import proposing
from tests.standin import Refused
from tests.world import READY

CHAIN = {
    "title-1": "Table",
    "title-2": "API",
    "after-2": "1",
    "title-3": "Page",
    "after-3": "2",
    "title-4": "",
}
NO_SLOTS = pytest.mark.config("[machines.local]\nmax_agents = 1\n[fleet]\nauto_dispatch = false")


@pytest.mark.parametrize(
    ("typed", "refusal"),
    [
        ({"after-3": "4"}, "“Blocked by” of Issue 3 names Issue 4, which is empty"),
        ({"parent-3": "4"}, "“Part of” of Issue 3 names Issue 4, which is empty"),
        ({"remove-2": "on"}, "“Blocked by” of Issue 3 names Issue 2, which is being removed"),
        ({"title-2": " ", "after-2": ""}, "names Issue 2, which is empty"),
        ({"parent-3": "1, 2"}, "Issue 3 can be part of only one other"),
        ({"after-3": "#2"}, "“Blocked by” of Issue 3 says '#2'"),
        ({"after-3": "9"}, "Issue 3 is blocked by 9, which is not in the draft"),
        ({"after-3": "3"}, "Issue 3 cannot be blocked by itself"),
        ({"after-4": "1"}, "Issue 4 needs a title"),
        ({"decision-4": "on"}, "Issue 4 needs a title"),
        # A removed row above does not shift the numbers.
        ({"remove-1": "on", "after-2": "", "title-3": "x" * 257}, "Issue 3 needs a title of 1 to 256"),
        ({"remove-1": "on", "after-2": "3"}, "would wait for each other: 2 → 3 → 2"),
        ({f"remove-{place}": "on" for place in (1, 2, 3)}, "a draft has 1 to 50 Issues, and this has 0"),
    ],
)
def test_nothing_typed_in_a_draft_is_dropped(typed, refusal):
    with pytest.raises(Refusal, match=refusal):
        draft_from(CHAIN | typed)


def test_links_follow_their_issues_when_a_row_is_removed():
    draft = draft_from(CHAIN | {"remove-2": "on", "after-3": "1", "title-4": "Docs", "after-4": " 3 and 1;"})
    assert [(issue.title, issue.blocked_by) for issue in draft] == [
        ("Table", []),
        ("Page", [1]),
        ("Docs", [1, 2]),
    ]


async def drafted(world, person, **fields):
    world.model.script(proposing([{"title": "Table"}]))
    page = await person.begins(**fields)
    return page, {"session": page.rpartition("/")[2], "revision": "1", **CHAIN}


async def test_a_refused_message_stores_no_edit_and_a_second_confirm_drops_none(world, operator, writer):
    _, form = await drafted(world, operator)
    assert "Write a message" in (await writer.does("session/say", **form)).json()["message"]
    assert world.dispatcher.sessions.get(form["session"]).revision == 1

    for _ in range(2):
        assert (await operator.does("session/confirm", **form)).is_success
    for other in ({"title-1": "Mine"}, {"approve": "on"}):
        refusal = await writer.does("session/confirm", **form | other)
        assert "already been confirmed" in refusal.json()["message"]


async def test_consent_covers_only_the_revision_that_was_asked_about(world, operator, writer):
    _, form = await drafted(world, operator)
    await writer.does("session/save", **form | {"title-1": "First"})
    consent = {(await operator.does("session/save", **form)).json()["question"]: "yes"}
    await writer.does("session/save", **form | {"title-1": "Second", "revision": "2"})
    again = (await operator.does("session/say", text="Go on", **form | consent)).json()
    assert "writer has changed the draft" in again["message"]

    await operator.does("session/say", text="Go on", **form | {again["question"]: "yes"})
    await world.settle()
    assert "Second" not in world.model.prompts[-1].text


@NO_SLOTS
async def test_a_confirmed_session_shows_where_each_issue_stands(world, operator):
    page, form = await drafted(world, operator)
    await operator.does("session/confirm", **form | {"decision-1": "on"})
    await world.settle()
    decision, api, _ = world.repo.issues
    assert decision.labels == {"needs-decision"}
    async with operator.watching(page) as stream:
        await stream.until("#1 Decision API acme/app#2 Not approved")
        await api.label(READY)
        await stream.until("API acme/app#2 Blocked")


async def test_a_session_that_is_deleted_while_confirm_retries_stays_deleted(world, operator):
    _, form = await drafted(world, operator)
    world.github.faults.fail = {"acme/app": 502}
    await operator.does("session/confirm", approve="on", **form)
    await world.until(lambda: world.dispatcher.sessions.get(form["session"]).error)
    deleted = asyncio.Event()

    async def delete(call):
        assert (await operator.does("session/delete", **form)).is_success
        deleted.set()

    world.github.faults.fail = {}
    world.github.before("POST", r"/issues$", delete)
    await world.advance(180)
    assert deleted.is_set()
    assert world.dispatcher.sessions.latest(None) == []
    assert [(issue.title, issue.labels) for issue in world.repo.issues] == [("Table", set())]


@NO_SLOTS
@pytest.mark.parametrize("fate", ["close", "delete"])
async def test_confirm_stops_with_a_way_on_when_the_parent_is_gone(world, operator, fate):
    parent = await world.open_issue("Billing")
    page, form = await drafted(world, operator, kind="ticketing", issue="1")
    await getattr(parent, fate)()
    await operator.does("session/confirm", approve="on", **form)
    await world.settle()
    assert "#1, the Issue that this session splits," in await operator.reads(page)
    assert not world.dispatcher.sessions.get(form["session"]).issues

    if fate == "close":
        await parent.reopen()
    await operator.does("session/retry", session=form["session"], parent="none" if fate == "delete" else "")
    await world.settle()
    assert "Confirmed" in await operator.reads(page)
    assert len(parent.sub_issues) == (3 if fate == "close" else 0)


async def test_a_link_that_github_refuses_stops_confirm_before_anything_is_approved(world, operator):
    def refuse(call):
        raise Refused(422, "Too many blockers")

    page, form = await drafted(world, operator)
    world.github.before("POST", r"/blocked_by$", refuse)
    await operator.does("session/confirm", approve="on", **form)
    await world.settle()
    assert "could not make #2 wait for #1. GitHub said:" in await operator.reads(page)
    assert [issue.labels for issue in world.repo.issues] == [set()] * 3


async def test_ticketing_follows_an_address_to_its_own_project(world, operator, writer):
    issue = await world.open_issue("Split me", repo="acme/lib")
    fields = {"kind": "ticketing", "issue": f"https://github.com/acme/lib/issues/{issue.number}"}
    assert "Ticketing of #1 in acme/lib" in await operator.reads(await operator.begins("acme/app", **fields))
    refusal = await writer.does("session/begin", project="acme/app", **fields)
    assert refusal.json()["message"].startswith("Hostler does not watch acme/lib, or you cannot write to it")


PLAN = {"parent-2": "1", "parent-3": "1", "after-2": "", "title-4": "Apart", "together": "on"}


@pytest.mark.parametrize("splits", [False, True])
async def test_confirm_lands_a_plan_together(world, operator, splits):
    if splits:
        await world.open_issue("Billing")
    page, form = await drafted(world, operator, **{"kind": "ticketing", "issue": "1"} if splits else {})
    assert ("to land together" in await operator.reads(page)) == splits
    assert (await operator.does("session/confirm", **form | PLAN)).is_success
    await world.advance(120)
    into_main = {pull.head for pull in world.repo.pulls if pull.base == "main"}
    assert into_main == {"hostler/plan-1", *["hostler/issue-4"] * (not splits)}
    assert len(world.model.prompts) == 1 + 3


async def test_together_needs_a_plan_and_a_rule_against_it_stops_confirm_with_a_way_on(world, operator):
    page, form = await drafted(world, operator)
    refusal = await operator.does("session/confirm", together="on", **form)
    assert "Only a plan can land together" in refusal.json()["message"]

    world.repo.protect("hostler/plan-*", reviews=1)
    await operator.does("session/confirm", **form | PLAN)
    await world.settle()
    assert "#1 cannot land together" in await operator.reads(page)
    assert not any(issue.labels for issue in world.repo.issues)
    await operator.does("session/retry", session=form["session"], together="false")
    await world.settle()
    assert {(pull.head, pull.base) for pull in world.repo.pulls} == {
        (f"hostler/issue-{n}", "main") for n in (2, 4)
    }
