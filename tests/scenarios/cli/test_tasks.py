"""`hostler task`."""

import asyncio
import json

from tests.model import Exit, Hold, Say, Shell, Spend, Work
from tests.scenarios.cli.reading import bearing, cells, done, get, post, token
from tests.world.processes import HOSTLER, environment


async def test_task_run_takes_its_text_from_stdin_as_people_save_it(world):
    await done(world, "task", "run", "--repo", "App", stdin="\ufeffFix the café\r\n\r\nIt leaks.\r\n")
    await world.settle()
    issue = world.repo.issue(1)
    assert (issue.title, issue.body.endswith("\nIt leaks.")) == ("Fix the café", True)
    assert issue.labels == {"agent-in-review"}


async def test_a_dispatched_issue_obeys_pacing_until_told_to_start_anyway(world):
    await world.configure(defaults={"pacing": 1})
    first, second = await world.approve("Lands"), await world.open_issue("Not yet approved")
    await world.settle()
    paced = f"paced by acme/app#{first.pull_request.number}"

    assert (
        await done(world, "task", "dispatch", second.ref)
        == f"{second.ref} is queued at position 1: {paced}\n"
    )
    assert (await done(world, "task", "why", second.url)).endswith(f"{paced}\n")
    await done(world, "task", "dispatch", second.ref, "--anyway")
    await world.settle()
    assert second.pull_request


async def test_a_task_is_paused_resumed_aborted_deleted_and_retried(busy):
    async def after(control):
        await done(busy, "task", control, "app#1")
        await busy.settle()
        [task] = await get(busy, "tasks")
        return task["state"]

    assert [await after(each) for each in ("pause", "resume", "abort")] == ["paused", "running", "stopped"]
    assert len(cells(await done(busy, "task", "runs", "app#1"))) == 2
    assert await after("delete") == "stopped"
    assert [
        line.endswith("was deleted") for line in (await done(busy, "task", "logs", "app#1")).splitlines()
    ] == [True] * 2
    assert await after("retry") == "running"


async def test_the_list_shows_each_task_and_its_title_cannot_work_the_terminal(world):
    world.model.script(Spend(0.5), Work())
    await world.approve("Clear \x1b[2J the \u202e screen")
    await world.approve("Later", "Blocked by acme/app#1", repo="acme/lib")
    await world.settle()

    landing, blocked = cells(await done(world, "task", "list"))
    assert landing[:6] == ["acme/app#1", "in_review", "-", "#2", "$0.50", r"Clear \x1b[2J the \u202e screen"]
    assert (blocked[:2], "acme/app#1" in blocked[-1]) == (["acme/lib#1", "blocked"], True)
    assert [
        each["title"] for each in (await world.cli("task", "list", "--project", "lib", "--json")).json()
    ] == ["Later"]


async def test_following_logs_goes_on_across_runs_and_ends_with_the_work(world):
    hold = Hold()
    world.model.script(Shell(r"printf 'first \033]0;title\007try\n'"), hold, Exit(1))
    world.model.script(Shell("echo second try"), Work(), Say("Mended."))
    await world.approve()
    await world.settle()
    follower = await asyncio.create_subprocess_exec(
        HOSTLER,
        "task",
        "logs",
        "-f",
        "app#1",
        env=environment(world.config_path, {}),
        stdout=asyncio.subprocess.PIPE,
    )
    seen = await follower.stdout.readuntil(rb"first \x1b]0;title\x07try")
    hold.release()
    await world.settle()
    seen += await follower.stdout.readuntil(b"Run ended")
    await world.advance(600, step=False)
    seen += await follower.stdout.read()

    assert await follower.wait() == 0
    assert (seen.count(b"== Run "), b"second try" in seen, b"\x1b" in seen) == (2, True, False)
    assert seen.decode() == await done(world, "task", "logs", "app#1")
    events = map(json.loads, (await done(world, "task", "logs", "app#1", "--json")).splitlines())
    assert {event["run"] for event in events} == {
        run["id"] for run in await get(world, "tasks/runs", task="app#1")
    }


async def test_revoking_a_token_ends_its_wait_for_logs(busy):
    headers = bearing(await token(busy, "laptop"))
    await busy.approve("Waits, so it has no transcript yet")
    await busy.settle()
    waiting = asyncio.create_task(busy.http.get("/api/tasks/logs?task=app%232&wait=25", headers=headers))
    await busy.until(lambda: any("Changes.after" in repr(task.get_coro()) for task in asyncio.all_tasks()))
    await post(busy, "tokens/revoke", name="laptop")
    assert (await waiting).status_code == 401
