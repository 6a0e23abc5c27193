"""A person sees nothing of a Project that they cannot write to, and can do nothing to it."""

import pytest

from bot.dashboard.actions import ACTIONS
from dispatch.scheduler.breaker import Scope
from frontier.rules.issue_status import Why
from tests.model import Fail, Hold, Say, Spend, Work

LIB = {"repo": "acme/lib", "by": "admin"}
TRACES = ("acme/lib", "lib#", "Classified", "7.77")


async def assert_no_trace(writer, *more):
    for path in ("/", "/queue", "/projects", "/projects/acme/app", "/history", "/sessions", *more):
        page = await writer.get(path)
        assert page.status_code == 200
        async with writer.watching(path) as stream:
            await stream.until("e")
        for text in (page.text, *stream.sent):
            assert [trace for trace in TRACES if trace in text] == [], path


@pytest.mark.config("[machines.local]\nmax_agents = 1")
async def test_another_project_leaves_no_trace_on_any_page(world, operator, writer):
    world.model.script(Spend(7.77), Work())
    world.model.script(Say("Question: Classified?"))
    world.model.script(Say("Classified reply"))
    world.model.script(Hold(), times=None)
    landing = await world.approve("Classified landing", **LIB)
    await world.settle()
    await world.approve("Classified question", **LIB)
    await world.settle()
    session = await operator.begins("acme/lib", "Classified idea")
    now = {"repo": "acme/lib", "text": "Classified rush", "machine": "local", "now": True}
    (await world.api.post("/api/tasks/run", json=now)).raise_for_status()
    await world.approve("Classified entry", **LIB)
    blocked = await world.approve("Ours, blocked", f"Blocked by {landing.ref}")
    queued = await world.approve("Ours, queued")
    await world.settle()

    seen_by_the_operator = await operator.reads("/") + await operator.reads("/projects/acme/app")
    assert all(trace in seen_by_the_operator for trace in TRACES)
    own = f"/tasks/acme/app/{blocked.number}"
    await assert_no_trace(writer, own)
    assert "Blocked by an Issue of another Project" in await writer.reads(own)
    assert "Ours, queued" in await writer.reads("/queue")

    for hidden, absent in (
        ("/projects/acme/lib", "/projects/acme/nil"),
        ("/queue?project=acme/lib", "/queue?project=acme/nil"),
        ("/history?project=acme/lib", "/history?project=acme/nil"),
        (f"/tasks/acme/lib/{landing.number}", "/tasks/acme/nil/1"),
        (session, "/sessions/nothing"),
    ):
        answer, other = await writer.get(hidden), await writer.get(absent)
        assert (answer.status_code, answer.text) == (404, other.text.replace("acme/nil", "acme/lib"))
        assert "data:" not in (await writer.get(f"/live{hidden}")).text

    for issue in (blocked.ref, "acme/app#999", "lib#1", "nonsense"):
        for verb in ("top", "pause"):
            refusal = await writer.does(f"task/{verb}", task=issue)
            assert refusal.is_client_error
            assert "acme/lib" not in refusal.text
    assert (await writer.does("task/top", task=queued.ref)).is_success


async def test_no_control_reaches_another_project_and_the_fleet_needs_an_admin(world, operator, writer):
    world.model.script(Hold(), times=None)
    issue = await world.approve(**LIB)
    session = (await operator.begins("acme/lib")).rpartition("/")[2]
    fields = {"task": issue.ref, "project": "acme/lib", "session": session, "kind": "intake", "text": "Hello"}
    fields |= {"to": "1", "level": "high", "priority": "1", "pacing": "1"}
    for subject, verbs in ACTIONS.items():
        for verb in verbs:
            refusal = await writer.does(f"{subject}/{verb}", **fields)
            assert refusal.status_code == (403 if subject in ("fleet", "project") else 404), verb
    assert "Suspend" not in await writer.reads("/")

    await world.configure(server={"admins": ["Writer"]})
    assert (await writer.does("fleet/suspend")).is_success
    assert (await writer.does("project/set", **fields)).status_code == 404
    await assert_no_trace(writer)


async def test_what_holds_the_whole_fleet_is_told_without_its_details(world, operator, writer):
    await world.configure(fleet={"daily_budget_usd": 5})
    world.model.script(Spend(7.77), Fail(429))
    await world.approve(**LIB)
    await world.settle()
    await world.approve()
    for scope in (Scope("machine", "local"), Scope("credential", "main"), Scope("fleet")):
        world.dispatcher.backoffs.impose(scope, Why("agent_failed", "Classified.py"), every_lane=False)
    await world.settle()

    assert "Classified.py" in await operator.reads("/")
    assert "7.77" in await operator.reads("/queue")
    assert "Machine local is held until" in await writer.reads("/")
    assert "the daily budget is spent" in await writer.reads("/queue")
    await assert_no_trace(writer)


async def test_a_parked_credential_is_shown_without_what_the_agent_said(world, operator, writer):
    world.model.script(Fail(401))
    await world.approve(**LIB)
    await world.settle()
    assert "The model answered 401" in await operator.reads("/")
    assert "Credential main is parked" in (page := await writer.reads("/"))
    assert "The model answered" not in page
