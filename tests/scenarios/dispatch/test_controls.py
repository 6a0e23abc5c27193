"""Pause, Resume, Abort, Retry and Delete."""

import signal
import uuid

import psutil
import pytest

from dispatch.refusal import Refusal
from frontier.rules.levels import Level
from tests.model import Exit, Hold, Shell, Spend, Work, Write
from tests.scenarios.dispatch.scene import (
    IN_PROGRESS,
    IN_REVIEW,
    ONE_SLOT,
    OPERATOR,
    READY,
    STOPPED,
    backlog,
    command,
    finish,
    fleet,
    ref,
    refs,
    running,
    said,
    start,
    started,
    task,
)


async def rescued(world, path):
    [rescue] = [name for name in await world.repo.refs() if name.startswith("refs/hostler/rescue/")]
    return await world.repo.read(path, rescue)


@ONE_SLOT
async def test_pause_frees_the_slot_and_resume_continues_claudes_thread_after_a_restart(world, anywhere):
    await world.use("claude")
    world.model.script(Write("draft.txt", "half-way marker"), Hold())
    paused, other = await backlog(world, 2)
    await world.settle()
    await command(world, paused, "/pause")
    assert (paused.labels, other.labels) == (IN_PROGRESS, IN_REVIEW)

    await world.restart()
    assert started(world) == refs(paused, other)
    await world.dispatcher.controls.fleet.suspend()  # a Resume is targeted, so this does not hold it
    await command(world, paused, "/resume")
    before, after = world.model.prompts_for(paused.ref)
    assert before.thread == after.thread
    assert "half-way marker" in after.history
    assert await world.repo.read("draft.txt", paused.pull_request.head) == "half-way marker"


@pytest.mark.parametrize("sandbox", ["auto", "none"])
async def test_abort_ends_even_a_detached_process_and_keeps_the_work(world, anywhere, sandbox):
    await world.configure(defaults={"sandbox": sandbox})
    marker = f"1000.{uuid.uuid4().int % 10**9}"
    world.model.script(Write("half.txt", "half"), Shell(f"(setsid sleep {marker} >/dev/null 2>&1 &)"), Hold())
    issue = await start(world)

    def detached():
        return [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or ())]

    await world.until(detached)
    await command(world, issue, "/abort")
    assert (detached(), issue.labels, issue.pull_request) == ([], STOPPED, None)
    assert await rescued(world, "half.txt") == "half"
    assert "git fetch origin refs/hostler/rescue/" in said(issue)


async def test_closing_the_issue_aborts(world, anywhere, held):
    issue = await start(world)
    await issue.close()
    await world.settle()
    assert (running(world), issue.labels, issue.pull_request) == ([], set(), None)
    assert await rescued(world, "issue-1.md")


async def test_removing_the_claim_aborts(world, held):
    issue = await start(world)
    await issue.unlabel("agent-in-progress")
    await world.settle()
    assert (running(world), issue.labels) == ([], STOPPED)


async def test_a_paused_run_can_be_aborted(world, held):
    issue = await start(world)
    await command(world, issue, "/pause\n/abort")
    assert issue.labels == STOPPED
    assert await rescued(world, "issue-1.md")


@pytest.mark.config("[defaults]\nmax_attempts = 2")
@pytest.mark.parametrize("how", ["command", "label"])
async def test_retry_approves_again_with_fresh_attempts(world, how):
    world.model.script(Write("bad.txt", "bad"), Exit(1), times=2)
    issue = await start(world)
    await world.advance(61)
    assert issue.labels == STOPPED

    await world.advance(2)
    await (issue.comment("/retry") if how == "command" else issue.label("ready-for-agent"))
    await world.settle()
    assert (issue.labels, task(world, issue).attempts) == (IN_REVIEW, 0)
    assert await world.repo.read("bad.txt", issue.pull_request.head) is None


async def test_delete_removes_the_transcript_and_checkout_but_not_the_cost(world):
    world.model.script(Spend(1.5), Work(), Hold())
    issue = await start(world)
    controls = world.dispatcher.controls.runs
    with pytest.raises(Refusal, match="not_concluded"):
        await controls.delete(ref(issue), OPERATOR)

    await controls.abort(ref(issue), OPERATOR)
    assert list(world.data_dir.glob("transcripts/*"))
    assert list(world.data_dir.glob("workspaces/*"))
    await controls.delete(ref(issue), OPERATOR)
    await world.restart()
    assert [*world.data_dir.glob("transcripts/*"), *world.data_dir.glob("workspaces/*")] == []
    assert fleet(world).spent_today_usd == 1.5
    assert await rescued(world, "issue-1.md")


async def test_checkouts_go_at_the_merge_and_old_transcripts_are_pruned(world):
    issue = await start(world)
    await issue.pull_request.merge()
    await world.settle()
    assert list(world.data_dir.glob("workspaces/*")) == []
    assert list(world.data_dir.glob("transcripts/*"))

    await world.advance(31 * 86400, step=False)
    assert list(world.data_dir.glob("transcripts/*")) == []
    assert await world.dispatcher.mirrors.of(world.repo.id).git("for-each-ref", "refs/hostler/runs") == ""


async def test_releasing_a_project_saves_its_work_and_gives_the_labels_back(world, held):
    issue = await start(world)
    await world.dispatcher.controls.fleet.release("acme/app")
    await world.settle()
    assert (running(world), issue.labels) == ([], READY)
    assert await rescued(world, "issue-1.md")


async def test_a_run_goes_on_when_its_repository_is_renamed(world, held):
    issue = await start(world)
    await world.repo.rename("shop")
    await world.settle()
    assert running(world) == ["acme/shop#1"]
    await finish(world)
    assert (issue.labels, len(started(world))) == (IN_REVIEW, 1)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda each: each.name)
async def test_a_signal_pauses_runs_and_the_next_start_resumes_them(stopped_world, number):
    world, hold = stopped_world, Hold()
    await world.configure(defaults={"max_attempts": 1})
    world.model.script(Write("half.txt", "half"), hold)
    server = await world.spawn()
    issue = await world.approve("Across a deploy")
    await hold.reached()
    assert await server.stop(number) == 0

    await world.spawn()
    await world.until(lambda: issue.labels == IN_REVIEW)
    assert await world.repo.read("half.txt", issue.pull_request.head) == "half"


@pytest.mark.config("[machines.local]\nmax_agents = 0")
async def test_a_control_finds_an_issue_whose_label_no_webhook_has_told_of(world):
    world.github.faults.drop_webhooks = True
    controls = world.dispatcher.controls
    passed, moved, lowered, aborted = await backlog(world, 4)
    assert (await controls.order.move(ref(moved), before=ref(passed))).pos == 1
    assert (await controls.order.priority(ref(lowered), Level.LOW)).pos == 3
    await controls.runs.abort(ref(aborted), OPERATOR)
    await world.settle()
    assert aborted.labels == STOPPED


async def test_a_level_given_to_a_stopped_issue_keeps_it_among_those_that_need_a_person(world, held):
    issue = await start(world)
    await command(world, issue, "/abort")
    await command(world, issue, "/priority high")
    assert issue.labels == STOPPED | {"priority:high"}
    assert [str(each.ref) for each in await world.dispatcher.views.needs.find()] == refs(issue)
