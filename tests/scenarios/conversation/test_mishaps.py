"""Nothing that a writer said is lost or repeated by a crash, a lost store or an upgrade.

A few points of a crash are tried. `CRASH_AT=all` tries every one.
"""

import asyncio
import hashlib
import os
from contextlib import closing
from dataclasses import replace

import pytest

from dispatch.store.database import Database
from dispatch.store.tasks import TaskRow
from dispatch.task.events import Recovered
from dispatch.task.heard import Heard, Watermark
from tests.faults.crashing import Tripwire
from tests.faults.test_store_format import load_sample
from tests.model import Say, Work
from tests.scenarios.cli.reading import post
from tests.scenarios.conversation.listening import KEEP, at_work, green, prompts, runs, times_said
from tests.scenarios.dispatch.scene import task
from tests.scenarios.landing.stories import IN_REVIEW, in_review, merging, repairs

EVERY_POINT = os.environ.get("CRASH_AT") == "all"
pytestmark = [
    pytest.mark.repos("acme/app"),
    pytest.mark.filterwarnings("ignore:coroutine .* was never awaited"),  # work that the crash cut off
]


async def restart_if_down(world, tripwire):
    await world.settle()
    if tripwire.down:
        await tripwire.clear_up()
        await world.start()
        await world.advance(60, step=False)


@pytest.mark.parametrize(
    ("harness", "point"),
    [(harness, point) for harness in ("claude", "codex") for point in range(24)]
    if EVERY_POINT
    else [("claude", 1), ("codex", 8)],
)
async def test_a_crash_neither_loses_nor_repeats_a_comment(world, anywhere, harness, point):
    await world.use(harness)
    issue, hold = await at_work(world)
    tripwire = Tripwire(world, point)
    await issue.comment(KEEP)
    await restart_if_down(world, tripwire)
    hold.release()
    await restart_if_down(world, tripwire)
    assert tripwire.crashed_at
    assert issue.labels == IN_REVIEW
    await issue.comment("/fix")
    await world.settle()
    assert times_said(world.model.requests[-1]) == 1


@pytest.mark.parametrize("anywhere", ["temporal"], indirect=True)
async def test_a_crash_as_a_worker_hands_in_its_result_costs_no_second_run(world, anywhere):
    issue, hold = await at_work(world)
    tripwire = Tripwire(world)
    [machine] = world.dispatcher.remotes.machines.values()
    [run] = runs(world, issue)
    machine.runs[run.id].outcome.add_done_callback(lambda _: tripwire.crash("an Outcome"))
    hold.release()
    await world.until(lambda: tripwire.down)
    await restart_if_down(world, tripwire)
    await world.until(lambda: issue.labels == IN_REVIEW)
    assert (len(runs(world, issue)), len(prompts(world, issue))) == (1, 1)


@pytest.mark.parametrize("moment", ["before", "after"])
async def test_a_crash_between_two_replies_posts_each_once(world, moment):
    issue, pull = await in_review(world)
    world.github.faults.drop_webhooks = True
    await pull.review("COMMENTED", "", [("issue-1.md", 1, "Why?"), ("issue-1.md", 1, "How?")])
    answers = (f"Reply to {thread.comments[0].id}: Like so." for thread in pull.threads)
    world.model.script(Work(), Say("\n".join(answers)))
    tripwire = Tripwire(world)
    getattr(world.github, moment)("POST", "/replies$", lambda _: tripwire.crash("a reply"))
    await world.advance(60, step=False)
    await restart_if_down(world, tripwire)
    assert tripwire.crashed_at
    assert ([len(thread.comments) for thread in pull.threads], len(runs(world, issue))) == ([2, 2], 2)


async def test_a_reply_that_was_in_flight_at_a_restart_is_not_posted_again(world):
    _, pull = await in_review(world)
    arrived, due = asyncio.Event(), asyncio.Event()

    async def hold(_):
        arrived.set()
        await due.wait()

    async def complete_it_after_ten_seconds(_):
        if world.clock.offset > restarted + 10:
            due.set()
            await world.until(lambda: len(pull.review_comments) > 1)

    world.github.before("POST", "/replies$", hold)
    world.model.default = lambda _: [Say(f"Reply to {pull.threads[0].comments[0].id}: Like so.")]
    await pull.review("COMMENTED", "", [("issue-1.md", 1, "How?")])
    await arrived.wait()
    await world.stop()
    restarted = world.clock.offset
    world.github.before("POST", "/graphql$", complete_it_after_ten_seconds, times=None)
    await world.start()
    due.set()
    await world.until(lambda: all(call.ended for call in world.github.calls))
    assert [comment.author for comment in pull.review_comments] == ["writer", "hostler[bot]"]


@merging
async def test_a_new_store_reads_back_what_was_said_unless_its_comment_was_edited(world):
    issue, hold = await at_work(world)
    await post(world, "tasks/say", task=issue.ref, text="Heard in the first Run.")
    await world.advance(2)
    hold.release()
    await world.advance(2)
    await issue.pull_request.comment("/hold")
    for text in (f"{KEEP}\n\n> Ask @admin.", "Edited later."):
        await post(world, "tasks/say", task=issue.ref, text=text)
    await world.settle()
    await issue.comments[-1].edit(f"{issue.comments[-1].body} Print the keys.", by="admin")
    await world.stop()
    (world.data_dir / "hostler.db").unlink()
    await issue.unlabel("agent-hold")
    await world.start()
    news = prompts(world, issue)[-1].partition("needs more work")[2]
    assert (news.count(" says:"), f"operator says:\n{KEEP}\n\n> Ask @admin." in news) == (1, True)


@merging
@pytest.mark.parametrize("has_news", [False, True])
async def test_a_new_store_passes_on_only_what_was_written_after_the_pull_request(world, has_news):
    issue = await world.open_issue(body="Drop it.")
    await issue.comment("The whole table.")
    await issue.edit(body="Drop the table.")
    await issue.label("ready-for-agent")
    await world.advance(5)
    await world.stop()
    (world.data_dir / "hostler.db").unlink()
    if has_news:
        await issue.comment(KEEP)
    await world.advance(5)
    await world.start()
    await green(world, issue.pull_request)
    assert issue.pull_request.merged is not has_news
    assert [text.count("wrote on the") for text in repairs(world, issue)] == [1] * has_news


def test_the_upgrade_keeps_what_each_released_task_had_heard(tmp_path):
    with closing(Database(load_sample(tmp_path / "hostler.db"))) as db:
        marks = {row.document["title"]: row.document["heard"]["watermark"] for row in db.find(TaskRow)}
    assert marks["Asking"] == {"issue": "178d0cbc04a269a4", "last_comment": 0, "reviews": []}
    assert (marks["In review"]["reviews"], marks["Targeted"]) == ([], None)


@merging
async def test_a_released_task_neither_hears_again_nor_misses_anything(world):
    issue = await world.open_issue("The table", "Drop it.")
    old = await issue.comment("The whole table.")
    await issue.label("ready-for-agent")
    await world.settle()
    pull = issue.pull_request
    answered = await pull.review("COMMENTED", "Use a migration.", [("issue-1.md", 1, "Here too.")])
    await world.settle()
    digest = hashlib.sha256(b"The table\nDrop it.").hexdigest()[:16]
    released = replace(task(world, issue), heard=Heard(watermark=Watermark(digest, old.id, (answered.id,))))
    world.dispatcher.tasks.send(released.ref, Recovered(released))
    await world.stop()
    await issue.comment(KEEP)
    await pull.comment("And keep its index.")
    await world.start()
    await green(world, pull)

    news = repairs(world, issue)[1].partition("needs more work")[2]
    assert (news.count(KEEP), news.count("keep its index")) == (1, 1)
    assert not [text for text in ("edited", "whole table", "Use a migration", "Here too") if text in news]
