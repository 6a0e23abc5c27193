"""`hostler task`."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from dispatch.runner.spec import RunEvent
from tests.model import Exit, Hold, Say, Shell, Spend, Work
from tests.scenarios.cli.reading import bearing, cells, done, get, post, refusal, token
from tests.world.processes import HOSTLER, environment
from tests.world.waiting import PATIENCE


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


async def test_output_that_comes_in_pieces_is_printed_in_lines(world):
    world.model.script(Shell("echo started"), hold := Hold(), Work())
    await world.approve()
    await world.settle()
    [run] = await get(world, "tasks/runs", task="app#1")
    transcripts = world.dispatcher.views.runs.transcripts
    follower = await asyncio.create_subprocess_exec(
        *(HOSTLER, "task", "logs", "-f", "app#1"),
        env=environment(world.config_path, {}),
        stdout=asyncio.subprocess.PIPE,
    )
    for pieces, line in ((["te", "sts\n.", "."], b"  tests\n"), ([".", " ok\n", "last"], b"  ... ok\n")):
        for piece in pieces:
            transcripts.append(run["id"], RunEvent(kind="output", text=piece))
        await asyncio.wait_for(follower.stdout.readuntil(line), PATIENCE)
    transcripts.append(run["id"], RunEvent(kind="step", text="Next"))
    hold.release()
    assert (await follower.stdout.read()).startswith(b"  last\n-- Next\n")
    assert await follower.wait() == 0
    assert "  tests\n  ... ok\n  last\n" in await done(world, "task", "logs", "app#1")


async def test_revoking_a_token_ends_its_wait_for_logs(busy):
    headers = bearing(await token(busy, "laptop"))
    await busy.approve("Waits, so it has no transcript yet")
    await busy.settle()
    waiting = asyncio.create_task(busy.http.get("/api/tasks/logs?task=app%232&wait=25", headers=headers))
    await busy.until(lambda: any("Changes.after" in repr(task.get_coro()) for task in asyncio.all_tasks()))
    await post(busy, "tokens/revoke", name="laptop")
    assert (await waiting).status_code == 401


@asynccontextmanager
async def following(world, *options, env=None):
    """Yields the process, and what it has printed, once it has caught up with an agent at work."""
    world.model.script(Shell("echo before the deploy"), Hold())
    world.model.script(Shell("echo after the deploy"), Work(), Say("Mended."))
    await world.approve()
    await world.until(lambda: world.model.held)
    pipes = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.PIPE)
    follower = await asyncio.create_subprocess_exec(
        HOSTLER, "task", "logs", "-f", "app#1", *options, env=environment(world.config_path, env), **pipes
    )
    try:
        async with asyncio.timeout(PATIENCE):
            yield follower, await follower.stdout.readuntil(b"before the deploy\n")
    finally:
        if follower.returncode is None:
            follower.kill()
        await follower.wait()


@asynccontextmanager
async def bad_gateway(world):
    """What a proxy answers while the server behind it is down. Yields once it has been asked."""
    asked = asyncio.Event()

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n")
        writer.close()
        asked.set()

    async with await asyncio.start_server(answer, *world.url.removeprefix("http://").split(":")):
        await asked.wait()
        yield


@pytest.mark.parametrize("way", ["data folder", "address", "proxy"])
async def test_following_logs_carries_on_after_a_restart_with_no_line_lost_or_repeated(world, way):
    env = {} if way == "data folder" else {"HOSTLER_URL": world.url}
    if way == "proxy":
        env["HOSTLER_TOKEN"] = await token(world, "laptop")
    async with following(world, env=env) as (follower, seen):
        await world.stop()
        assert b"waiting up to 300 seconds" in await follower.stderr.readline()
        if way == "proxy":
            async with bad_gateway(world):
                pass
        await world.start()
        rest, told = await follower.communicate()

    assert (follower.returncode, told) == (0, b"The server is back.\n")
    assert b"after the deploy" in rest
    assert (seen + rest).decode() == await done(world, "task", "logs", "app#1")


@pytest.mark.parametrize("ending", ["stop", "kill"])
async def test_following_logs_outlasts_the_process_of_the_server(stopped_world, ending):
    world = stopped_world
    server = await world.spawn()
    async with following(world) as (follower, seen):
        await getattr(server, ending)()
        await world.spawn()
        rest, _ = await follower.communicate()

    assert (follower.returncode, b"after the deploy" in rest) == (0, True)
    assert (seen + rest).decode() == await done(world, "task", "logs", "app#1")


async def test_following_logs_gives_up_when_its_patience_ends(world):
    async with following(world, "--patience", "1") as (follower, _):
        await world.stop()
        _, told = await follower.communicate()

    waiting, last = told.decode().splitlines()
    assert (follower.returncode, "waiting up to 1 second " in waiting) == (1, True)
    assert last.startswith("no_server: gave up on the server after 1 second: no server is using")


async def test_following_logs_waits_out_neither_a_revoked_token_nor_a_server_never_reached(world):
    async with following(world, env={"HOSTLER_TOKEN": await token(world, "laptop")}) as (follower, _):
        await post(world, "tokens/revoke", name="laptop")
        await world.restart()
        _, told = await follower.communicate()
    assert (follower.returncode, told.splitlines()[-1].startswith(b"unauthorized: ")) == (1, True)

    await world.stop()
    assert refusal(await world.cli("task", "logs", "-f", "app#1"))[0] == "no_server"
