"""Graphs, History, diffs and messages say what is so."""

import re

import pytest

from bot.dashboard.pages import run
from tests.bench.past import invent_past
from tests.model import Hold, Shell, Work, Write
from tests.scenarios.dashboard.visitor import words
from tests.scenarios.dispatch.scene import AUTO_OFF, start

LIB = {"repo": "acme/lib", "by": "admin"}


async def drawn(visitor, project):
    """Each box's first line, and how many arrows there are."""
    page = (await visitor.get(f"/projects/{project}")).text
    return sorted(re.findall(r'<text class="name"[^>]*>(.*?)</text>', page)), page.count('class="edge')


@AUTO_OFF
async def test_a_plan_across_two_repositories_is_one_graph_in_both(world, operator, writer):
    first = await world.approve(**LIB)
    second = await world.approve(body=f"Blocked by {first.ref}", **LIB)
    third = await world.approve(body=f"Blocked by {second.ref}")
    await world.approve(body=f"Blocked by {third.ref}", **LIB)
    await world.approve(body=f"Blocked by {first.ref}")
    await world.approve("Not linked", **LIB)
    await world.settle()

    assert await drawn(operator, "acme/app") == (
        ["#1 · Blocked", "#2 · Blocked", "lib#1 · Queued", "lib#2 · Blocked", "lib#3 · Blocked"],
        4,
    )
    assert await drawn(operator, "acme/lib") == (
        ["#1 · Queued", "#2 · Blocked", "#3 · Blocked", "app#1 · Blocked", "app#2 · Blocked"],
        4,
    )
    assert await drawn(writer, "acme/app") == (["#1 · Blocked", "#2 · Blocked", *["Another Project"] * 2], 2)
    assert "The links of Issues that you do not see are left out" in await writer.reads("/projects/acme/app")


async def test_a_blocker_is_drawn_in_its_true_state(world, operator):
    dropped, done = await world.open_issue(), await world.open_issue()
    await dropped.close("not_planned")
    await done.close()
    decision = await world.open_issue(labels=["needs-decision"])
    await world.repo.commit({"mine.txt": "Mine\n"}, branch="mine")
    pull = await world.repo.open_pull("mine")
    outside = await world.github.add_repo("other/tool", {"a": "a"}, private=False).open_issue("Upstream fix")
    await world.approve(body=f"Blocked by {dropped.ref}, {done.ref}, {decision.ref}")
    for blocker in (pull, outside):
        await world.approve(body=f"Blocked by {blocker.ref}")
    await world.settle()

    boxes, _ = await drawn(operator, "acme/app")
    assert [box for box in boxes if "Blocked" not in box] == [
        "#1 · Not planned",
        "#2 · Done",
        "#3 · Decision",
        "#4 · Pull request",
        "other/tool#1 · Not watched",
    ]
    overview = await operator.reads("/")
    assert "It waits for acme/app#4, a pull request for a person to merge" in overview
    assert "It waits for other/tool#1, which Hostler does not watch" in overview


async def test_history_goes_back_page_by_page(world, operator):
    invent_past(world.app.db, ["acme/app"], world.clock.now(), 150)
    await start(world, "Still in review")
    pages = [(await operator.get(f"/history?page={page}")).text for page in (1, 2, 3)]
    listed = [ref for page in pages for ref in re.findall(r"<small>(acme/app#\d+)</small>", page)]
    merged = int(re.search(r"Merged pull requests (\d+) in", words(pages[0]))[1])
    assert (listed[0], len(listed), len(set(listed))) == ("acme/app#1", merged + 1, merged + 1)
    assert merged > 100
    assert "Still in review" not in await operator.reads("/history?result=merged")


async def test_a_stop_gives_way_to_what_then_becomes_of_its_work(world, operator):
    merged, dropped = await start(world), await start(world)
    for issue in (merged, dropped):
        await operator.does("task/abort", task=issue.ref)
    assert "All Stopped 2 Issue" in await operator.reads("/history")
    await merged.pull_request.merge()
    await dropped.close("not_planned")
    await world.advance(1200)
    assert "All Merged 1 Not planned 1 Issue" in await operator.reads("/history")
    for issue, word in ((merged, "Merged"), (dropped, "Not planned")):
        page = await operator.reads(f"/tasks/acme/app/{issue.number}")
        assert f"In flight {word}" in page
        assert "Retry" not in page


async def test_pacing_says_how_many_must_land(world, operator):
    await world.configure(defaults={"pacing": 4})
    for _ in range(5):
        await start(world)
    await world.configure(defaults={"pacing": 3})
    assert "Goes on once 2 of these land:" in await operator.reads("/")
    assert "; 2 must land" in (await world.cli("status")).out


@AUTO_OFF
@pytest.mark.config('[projects."acme/lib"]\ntags = ["gpu"]')
async def test_a_machines_link_shows_what_could_run_there(world, operator):
    await world.approve("Runs anywhere")
    await world.approve("Needs a GPU", **LIB)
    await world.settle()
    page = await operator.reads("/queue?machine=local")
    assert ("Runs anywhere" in page, "Needs a GPU" in page) == (True, False)


async def test_a_suspended_fleet_says_so_and_offers_its_button_in_place_of_a_command(world, operator, writer):
    await operator.does("fleet/suspend")
    await start(world)
    assert "Overview Idle Suspended" in await operator.reads("/")
    for visitor, has_button in ((operator, True), (writer, False)):
        page = (await visitor.get("/queue")).text
        assert ("the fleet is suspended" in page, "hostler fleet" in page) == (True, False)
        assert ("/do/fleet/resume" in page) is has_button
    for command in ("queue", "status"):
        assert "the fleet is suspended (hostler fleet resume)" in (await world.cli(command)).out


async def test_a_writer_is_told_plainly_of_what_is_hidden(world, writer):
    world.model.script(Hold())
    await start(world, **LIB)
    dropped = await world.open_issue(**LIB)
    await dropped.close("not_planned", by="admin")
    await start(world, body=f"Blocked by {dropped.ref}")
    page = await writer.reads("/")
    assert "Agents are at work on Projects that you do not see" in page
    assert "No agent is at work on your Projects" in page
    assert "Its blocker in another Project was closed as not planned" in page


async def test_a_diff_past_its_cap_names_and_counts_every_file(world, operator):
    steps = (
        Write("a b/c b/d.txt", "One\n"),
        Shell(f"seq {run.DIFF_LINES + 500} > long.txt; git mv README.md read.md"),
    )
    world.model.script(*steps, Write("z.txt", "Last\n"), Hold())
    issue = await start(world)
    await operator.does("task/pause", task=issue.ref)
    path = f"/tasks/acme/app/{issue.number}?tab=diff"
    page = await operator.reads(path)
    for file in ("a b/c b/d.txt +1", "long.txt +4,500", "read.md +0", "z.txt +1 \N{MINUS SIGN}0 Not shown"):
        assert file in page
    assert ("too long to show here" in page, "The pull request" in page) == (True, False)

    await operator.does("task/resume", task=issue.ref)
    await world.settle()
    assert "The pull request has it" in await operator.reads(path)


async def test_abort_says_where_the_work_is(world, operator):
    async def abort(issue):
        return (await operator.does("task/abort", task=issue.ref)).json()["message"]

    in_review = await start(world)
    pull = in_review.pull_request
    assert (
        f"pull request #{pull.number} and will not merge it. It stays open"
        in (await operator.get(f"/tasks/acme/app/{in_review.number}")).text
    )
    assert f"its pull request #{pull.number} stays open" in await abort(in_review)

    world.model.script(Work(), Hold(), times=2)
    saved, unsaved = await start(world), await start(world)
    rescue = (await abort(saved)).partition("its work is kept on ")[2]
    assert rescue in await world.repo.refs()
    world.github.faults.fail = {"acme/app": 502}
    assert "once GitHub takes the push" in await abort(unsaved)
