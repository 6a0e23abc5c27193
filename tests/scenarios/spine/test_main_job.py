from contextlib import suppress

import psutil
import pytest

from tests.model import Hold, Say, Shell, Work, Write
from tests.world import MODEL_KEY, READY


async def hostlers_branches(world):
    return [branch for branch in await world.repo.branches() if branch != "main"]


async def test_a_label_becomes_a_pull_request_through_claude_code(world):
    await world.use("claude")
    hold = Hold()
    world.model.script(Write("greeting.txt", "Hello\n"), hold, Say("Title: Add a greeting\n\nIt says hello."))
    issue = await world.open_issue("Greet people", "Put a greeting in a file.")
    await issue.label(READY)
    await world.settle()
    assert issue.labels == {"agent-in-progress"}

    hold.release()
    await world.settle()
    pull = issue.pull_request
    assert (pull.title, pull.head, pull.author) == ("Add a greeting", "hostler/issue-1", "hostler[bot]")
    assert await world.repo.read("greeting.txt", pull.head) == "Hello\n"
    assert [(check.name, check.status) for check in pull.checks] == [("Hostler", "completed")]
    assert issue.labels == {"agent-in-review"}
    (status,) = issue.comments
    assert f"#{pull.number}" in status.body
    (prompt,) = world.model.prompts
    assert "Put a greeting in a file." in prompt.history
    assert prompt.key == MODEL_KEY


async def test_with_every_webhook_dropped_the_sweep_gives_the_same_result(world):
    world.github.faults.drop_webhooks = True
    issue = await world.approve()
    await world.settle()
    assert issue.labels == {READY}

    await world.advance(60)
    assert issue.labels == {"agent-in-review"}
    assert len(issue.pull_requests) == len(issue.comments) == 1


async def test_webhooks_sent_twice_and_out_of_order_make_one_run(world):
    world.github.faults.duplicate_webhooks = world.github.faults.reorder_webhooks = True
    issue = await world.open_issue()
    await issue.label("bug", READY)
    await issue.edit(body="More detail.")
    await world.settle()
    await world.sweep()
    assert len(world.model.prompts) == len(issue.pull_requests) == len(issue.comments) == 1


async def test_only_a_writers_label_starts_work(world):
    by_triager = await world.open_issue()
    await by_triager.label(READY, by="triager")
    await world.approve(by="stranger", form=True)
    by_writer = await world.approve()
    await world.settle()
    await world.sweep()
    assert [prompt.issue for prompt in world.model.prompts] == [by_writer.ref]


async def test_a_title_full_of_syntax_stays_text(world):
    title = "--force $(touch made) `touch made`; @admin **bold** [link](//x) <img src=x> fixes #1 {{ 7*7 }}"
    bystander = await world.open_issue()
    world.model.script(Work(), Say("Done."))
    issue = await world.approve(title)
    await world.settle()

    pull = issue.pull_request
    assert title in world.model.prompts[0].text
    assert pull.head == "hostler/issue-2"
    assert list(world.folder.rglob("made")) == []
    for text in [pull.body, pull.checks[0].summary, *(comment.body for comment in issue.comments)]:
        assert not any(live in text for live in (" @admin", "**bold**", "[link](", " <img"))
    await pull.merge()
    await world.settle()
    assert (issue.state, bystander.state) == ("closed", "open")


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("harness", "sandbox"), [("claude", "auto"), ("command", "none")])
async def test_after_kill_9_no_agent_is_left_and_the_restart_finishes_the_issue(
    stopped_world, harness, sandbox
):
    world = stopped_world
    await world.use(harness)
    await world.configure(defaults={"sandbox": sandbox})
    world.model.script(Write("first-half.txt", "Kept\n"), Shell("sleep 600"))
    server = await world.spawn()
    issue = await world.approve()

    def sleeping():
        with suppress(psutil.NoSuchProcess):
            processes = server.descendants()
            return "sleep" in [process.name() for process in processes] and processes

    processes = await world.until(sleeping)
    await server.kill()
    await world.until(lambda: not any(map(alive, processes)))

    await world.start()
    (pull,) = world.repo.pulls
    assert await hostlers_branches(world) == [pull.head]
    assert await world.repo.read("first-half.txt", pull.head) == "Kept\n"
    assert issue.labels == {"agent-in-review"}
    assert len(issue.comments) == 1
