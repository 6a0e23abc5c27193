"""A creation that GitHub completes only after Hostler has looked for it is still not made twice."""

import asyncio

import pytest

from tests.faults.stories import announcements, statuses
from tests.scenarios.dispatch.test_sessions import WRITER, begin, proposing
from tests.scenarios.frontier.stories import labels_only, ref

pytestmark = labels_only


async def restart_with_a_post_in_flight(world, path, send, is_the_look=bool):
    """GitHub holds the old server's POST until it has answered the new server's first look."""
    arrived, looked, made = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def hold(call):
        arrived.set()
        await looked.wait()
        made.set()

    async def complete_it(call):
        if is_the_look(call):
            looked.set()
            await made.wait()

    world.github.before("POST", path, hold)
    send()
    await arrived.wait()
    await world.stop()
    world.github.after("GET", path, complete_it, times=None)
    await world.start()
    await world.advance(120)
    assert made.is_set()


@pytest.mark.parametrize("kind", [statuses, announcements])
async def test_a_comment_that_was_in_flight_at_a_restart(world, kind):
    issue, frontier = await world.approve(), world.dispatcher.frontier
    await world.settle()

    def send():
        if kind is statuses:
            frontier.set_status(ref(issue), "Running")
        else:
            frontier.announce(ref(issue), "question", "Which database?")

    await restart_with_a_post_in_flight(world, r"/issues/1/comments$", send)
    assert len(kind(issue)) == 1


async def test_an_issue_that_was_in_flight_at_a_restart(world):
    world.model.script(proposing([{"title": "Export"}]))
    name, sessions = await begin(world), world.dispatcher.sessions

    def is_the_look(call):
        return call.query == {"state": "all", "sort": "created", "per_page": "100"}

    await restart_with_a_post_in_flight(
        world, r"/issues$", lambda: sessions.confirm(name, None, WRITER, approve=False), is_the_look
    )
    assert [issue.title for issue in world.repo.issues] == ["Export"]
