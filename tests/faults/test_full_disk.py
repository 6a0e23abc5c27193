"""A real server whose data folder is a small disk of its own, which fills up."""

import errno
import os
from pathlib import Path

import psutil
import pytest

from dispatch.refusal import Refusal
from tests.faults.stories import assert_one_of_each, shows
from tests.model import Hold, Work, Write
from tests.world import processes

ON_A_SMALL_DISK = 'mount -t tmpfs -o size=48m,mode=700 none "$1" && exec "$2" serve'


async def serve_on_a_small_disk(world):
    """Returns the server, and the way to its data folder from outside its mount namespace."""
    world.data_dir.mkdir()
    arguments = (
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        ON_A_SMALL_DISK,
        "sh",
        world.data_dir,
        processes.HOSTLER,
    )
    env = processes.environment(world.config_path, None)
    server = await processes.Server.start("unshare", env, world.folder / "serve.log", arguments)
    world.servers.append(server)
    await world.until(lambda: logged(server, "serving"))
    return server, Path(f"/proc/{server.pid}/root{world.data_dir}")


def logged(server, text):
    assert server.running, server.log
    return [event for event in server.events if event["event"].startswith(text)]


def fill(path):
    with path.open("ab", buffering=0) as file, pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):  # noqa: PT012
        while True:
            file.write(bytes(2**20))


def are_gone(children):
    return not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children)


@pytest.mark.repos("acme/app")
async def test_a_full_disk_stops_all_work_and_it_goes_on_by_itself_once_there_is_room(stopped_world):
    world = stopped_world
    world.model.script(Write("first-half.txt", "Kept\n"), Hold())
    world.model.script(Work())
    server, disk = await serve_on_a_small_disk(world)
    issue = await world.approve()
    await world.until(lambda: world.model.held and shows(issue, "agent-in-progress", "**Working on it**"))
    agents = server.descendants()

    async def has_failed():
        # The store's log may have room that it can use again, and each change takes some.
        fill(disk / "ballast")
        await issue.comment("Still there?")
        return logged(server, "the store has failed")

    (failure,) = await world.until(has_failed)
    assert "hostler.db" in failure["reason"]
    await world.until(lambda: are_gone(agents) and not world.model.held)
    (checkout,) = disk.glob("workspaces/*/checkout")
    assert (checkout / "first-half.txt").read_text() == "Kept\n"

    calls = len(world.github.calls)
    await issue.label("bug")
    await world.github.delivered()
    answer = await world.http.get("/healthz")
    assert (answer.status_code, answer.json()) == (
        503,
        {"code": "store_failed", "message": failure["reason"]},
    )
    assert (world.github.deliveries[-1].status, len(world.github.calls)) == (503, calls)
    await issue.unlabel("bug")

    (disk / "ballast").unlink()
    await world.until(lambda: shows(issue, "agent-in-review", "**In review**"))
    await assert_one_of_each(world, issue)
    assert await world.repo.read("first-half.txt", issue.pull_request.head) == "Kept\n"
    assert "**Attempts:** 1" in issue.pull_request.checks[0].summary
    assert (len(logged(server, "serving")), len(world.model.prompts)) == (2, 2)
    assert await server.stop() == 0


async def test_a_damaged_store_is_named_with_the_way_out(stopped_world):
    world = stopped_world
    world.data_dir.mkdir()
    (world.data_dir / "hostler.db").write_text("Not a database, though long enough to be taken for one." * 9)
    with pytest.raises(Refusal, match=r"store_failed: .*hostler\.db .*restore a backup, or delete the file"):
        await world.start()
