"""What the pages show, and how they keep up."""

import json
import re

import pytest

from bot.dashboard import site
from bot.dashboard.live import splice
from bot.dashboard.pages import run
from dispatch.runner.spec import RunEvent
from dispatch.views.graph import MOST_NODES
from tests.model import Hold, Say, Shell, Spend, Work, Write
from tests.scenarios.dashboard.visitor import words
from tests.scenarios.landing.stories import in_review, merging
from tests.world import READY

ONE_SLOT = pytest.mark.config("[machines.local]\nmax_agents = 1")
AUTO_OFF = pytest.mark.config("[fleet]\nauto_dispatch = false")
MARKUP = '"><img src=x onerror=alert(1)></textarea><script>'


async def test_with_no_work_each_page_says_what_to_do_next(operator):
    for path in ("/", "/queue", "/projects/acme/app"):
        assert f"Add {READY} to" in await operator.reads(path)
    assert "Begin one above" in await operator.reads("/sessions")
    assert "Nothing has been finished" in await operator.reads("/history")


async def test_markup_stays_text_under_a_strict_policy(world, operator):
    draft = json.dumps([{"title": MARKUP, "body": MARKUP}])
    world.model.script(Shell(f"echo '{MARKUP}'"), Write("<img src=x>.txt", MARKUP), Say(MARKUP))
    world.model.script(Say(f"{MARKUP} ![](//example.com/x) [a](javascript:1)\n\n```draft\n{draft}\n```"))
    issue = await world.approve(MARKUP, MARKUP)
    await world.approve(MARKUP, f"Blocked by #{issue.number}")
    await world.settle()
    session, task = await operator.begins(text=MARKUP), f"/tasks/acme/app/{issue.number}"
    for path in ("/", "/projects/acme/app", "/history", "/sessions", session, task, f"{task}?tab=diff"):
        response = await operator.get(path)
        main = response.text.partition("<main")[2]
        assert MARKUP in await operator.reads(path)
        assert not re.search(r'<img|<script|<style| style=|href="javascript', main), path
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy


@ONE_SLOT
async def test_with_every_general_slot_taken_a_turn_starts_in_the_reserve_and_the_next_says_why_not(
    world, operator
):
    world.model.script(Hold(), times=None)
    await world.approve()
    await world.settle()
    assert "Replying" in await operator.reads(await operator.begins())
    assert "This Turn waits: flock default is full" in await operator.reads(
        await operator.begins(text="Next")
    )
    overview = await operator.reads("/")
    assert all(text in overview for text in ("1/1 slots", "1 Turn in the Interactive", "Let people export"))
    assert "Next turn" in await operator.reads("/queue")


async def test_the_time_that_an_interrupted_run_worked_is_not_counted_as_waiting(world, operator):
    world.model.script(Hold(), times=None)
    issue = await world.approve()
    await world.settle()
    await world.advance(1200, step=False)
    await world.restart()
    assert re.search(r"Run 2 of 2 .* Waited \d+s", await operator.reads(f"/tasks/acme/app/{issue.number}"))


async def test_turns_do_not_pass_for_the_runs_of_an_issue(operator):
    await operator.begins()
    for number in ("0", "x", "9" * 30):
        assert (await operator.get(f"/tasks/acme/app/{number}")).status_code == 404


async def test_a_table_in_a_reply_is_drawn_with_no_inline_style(world, operator):
    world.model.script(Say("| Format | Rows |\n|:--|--:|\n| CSV | <b> |"))
    assert "<td>CSV</td>\n<td>&lt;b&gt;</td>" in (await operator.get(await operator.begins())).text


async def test_a_transcript_shows_coloured_output_without_its_codes(world, operator):
    world.model.script(Shell(r"printf '\033[31m%s\033[0m tests' 3"))
    issue = await world.approve()
    await world.settle()
    assert "3 tests" in await operator.reads(f"/tasks/acme/app/{issue.number}")


async def test_a_reply_shows_as_it_is_written_but_its_draft_does_not(world, operator):
    world.model.script(Hold())
    session = await operator.begins()
    (live,) = world.dispatcher.runs.live.values()
    async with operator.watching(session) as stream:
        for piece, shown in (
            ("Which ", "Which"),
            ("format?", "Which format?"),
            ("\n```draft\n[{", "Writing the draft"),
        ):
            live.on_event(live.run, RunEvent(kind="delta", text=piece))
            await stream.until(shown)
    assert "[{" not in "".join(stream.sent)


async def test_the_overview_names_paced_projects_with_their_pull_requests_and_faulted_ones(world, operator):
    await world.configure(defaults={"pacing": 1})
    first = await world.approve()
    await world.approve()
    await world.repos["acme/lib"].archive()
    await world.settle()
    page = await operator.reads("/")
    assert f"acme/app Goes on once one of these lands: #{first.pull_request.number}" in page
    assert "acme/lib is archived" in page


async def test_history_counts_merges_and_spend_for_the_days_and_the_project_asked_for(world, operator):
    world.model.script(Spend(1.25), Work(), times=2)
    for repo, days_later in (("acme/app", 10), ("acme/lib", 0)):
        issue = await world.approve(repo=repo)
        await world.settle()
        await issue.pull_request.merge()
        await world.advance(days_later * 86400, step=False)
    await operator.by_link()
    for query, merged, spent in (
        ("", 2, "2.50"),
        ("days=7", 1, "1.25"),
        ("days=7&project=acme/app", 0, "0.00"),
    ):
        page = await operator.reads(f"/history?{query}")
        assert f"Merged pull requests {merged} in" in page
        assert f"Spend ${spent}" in page


@AUTO_OFF
async def test_a_long_queue_is_paged_and_a_huge_graph_is_cut_around_the_issue_asked_for(world, operator):
    world.github.limits.off()
    world.repo.seed(
        130, labels=lambda n: [READY], body=lambda n: f"Blocked by #{n - 1}" if n % 2 == 0 else ""
    )
    await world.sweep()
    assert "1\N{EN DASH}50 of 65" in await operator.reads("/queue?page=junk")
    assert "51\N{EN DASH}65 of 65" in await operator.reads("/queue?page=99&project=acme/app")
    assert "Nothing waits here" in await operator.reads("/queue?project=acme/lib")

    for query, has_the_last in (("", False), ("?around=130", True)):
        page = (await operator.get(f"/projects/acme/app{query}")).text
        assert page.count('class="node ') == MOST_NODES
        assert "70 more are left out" in page
        assert ('id="node-acme/app#130"' in page) is has_the_last


async def test_a_cycle_and_a_plan_are_drawn(world, operator):
    first, _ = await world.approve(body="Blocked by #2"), await world.approve(body="Blocked by #1")
    await (await world.open_issue("The plan")).add_sub_issue(first)
    await world.settle()
    page = (await operator.get("/projects/acme/app")).text
    assert re.findall(r'class="node is-(\w+)', page) == ["blocked", "blocked", "open"]
    assert sorted(re.findall(r'class="(edge[ \w]*)"', page)) == ["edge", "edge", "edge part"]


async def test_a_long_transcript_shows_its_end_and_a_new_line_is_sent_alone(world, operator):
    world.model.script(Hold())
    issue = await world.approve()
    await world.settle()
    name, path = world.dispatcher.runs.live[issue.ref].run.id, f"/tasks/acme/app/{issue.number}"

    def write(text):
        world.dispatcher.runs.transcripts.append(name, RunEvent(kind="output", text=f"{text}\n"))

    write("The beginning")
    for _ in range(3):
        write("x" * run.STRIDE)
    assert "The beginning" not in await operator.reads(path)
    assert "The beginning" in await operator.reads(f"{path}?from=0")
    async with operator.watching(path) as stream:
        await stream.until("Read from the start")
        write("The end")
        await stream.until("The end")
        assert "xxx" not in stream.sent[-1]
        write("\n".join(f"line {number}." for number in range(50)))
        await stream.until("line 49.")
        write("One more")
        await stream.until("One more")
    assert "line 40." not in stream.sent[-1]


async def test_equal_pages_are_made_once_and_a_stop_ends_their_streams_cleanly(world, operator, monkeypatch):
    made, show = [], site.PageRequest.show
    monkeypatch.setattr(
        site.PageRequest, "show", lambda *given, **more: made.append(1) or show(*given, **more)
    )
    async with operator.watching("/") as one, operator.watching("/") as other:
        await one.until("Watching")
        await other.until("Watching")
        made.clear()
        world.dispatcher.mode.suspend(True)
        await one.until("Suspended")
        await other.until("Suspended")
        assert len(made) == 1

        await world.stop()
        await one.end()  # a connection that was cut off would raise
        await other.end()


async def test_settings_are_read_as_typed_and_only_changes_reach_the_file(world, operator):
    async def save(**typed):
        fields = {"project": "acme/app", "priority": "100", "pacing": "3", "active": "on"} | typed
        return (await operator.does("project/set", **fields)).json()["message"]

    assert (await save(priority="soon")).startswith("Priority:")
    assert 'or "off"' in await save(pacing="0")
    assert await save(priority=" 100 ", pacing=" OFF ") == "acme/app: pacing = off"
    assert "priority" not in world.config_path.read_text()
    assert (await operator.does("session/begin", text="x" * 2**20)).status_code == 413


@pytest.mark.parametrize(
    ("old", "new"), [("", "ab"), ("aa", "aaa"), ("aba", "a"), ("abc", "axc"), ("ab", "")]
)
def test_a_splice_turns_the_old_page_into_the_new(old, new):
    head, tail, middle = splice(old, list(new))
    assert old[:head] + "".join(middle) + old[len(old) - tail :] == new


@merging
async def test_a_stop_to_merging_is_shown_to_those_who_see_the_project(world, operator, writer):
    _, pull = await in_review(world, repo="acme/lib", by="admin")
    await pull.check("ci")
    await world.settle()
    why, lib = 'acme/lib#2 turned check "ci" red on "main"', world.repos["acme/lib"]
    async with operator.watching("/") as stream:
        await stream.until("acme/lib Watching")
        await lib.check(pull.merge_sha, "ci", "failure")
        await stream.until(why)
        await stream.until("acme/lib Not merging")
        for path in ("/projects", "/projects/acme/lib"):
            assert why in await operator.reads(path)
        assert "merging" not in (await writer.reads("/")).lower()

        await lib.check(await lib.commit({"fix.txt": "fixed"}, by="admin"), "ci")
        await stream.until("acme/lib Watching")
    assert why not in await operator.reads("/")


async def test_an_unknown_address_gets_a_page_with_a_way_back(world, operator, visitor):
    paths = "/qeueu", "/projects/acme", "/projects/acme/app/settings", "/tasks/acme/nil", "/%3Cb%3E"
    for path in paths:
        page = await operator.get(path)
        assert page.status_code == 404
        assert all(text in words(page.text) for text in ("Nothing here", "Go to the Overview", "Sign out"))

    [(status, text)] = {(page.status_code, page.text) for page in [await visitor.get(each) for each in paths]}
    assert (status, '<a href="/">' in text) == (404, True)
    assert not re.search("acme|operator|Queue|Sign out", text)

    as_a_browser = {"accept": "text/html"}
    assert (await world.api.get("/api/qeueu", headers=as_a_browser)).json()["code"] == "not_found"
    assert (await operator.get("/api/qeueu", headers=as_a_browser)).json()["code"] == "unauthorized"
    assert (await operator.get("/queue/")).headers["location"] == f"{world.url}/queue"
