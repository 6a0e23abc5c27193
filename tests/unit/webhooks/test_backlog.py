import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from bot.webhooks.backlog import AT_ONCE, FLOOD, Backlog
from dispatch.store.inbox import HintInbox
from frontier.background import Background
from frontier.clock import Clock
from frontier.hints import Hint
from tests.world.waiting import until

HINT = Hint("issue", "acme/app", 1)


class Desk:
    """A Backlog whose handler waits, in acme/app, until it is let go."""

    def __init__(self, path):
        self.path = path
        self.begun = []
        self.go = asyncio.Event()
        self.background = Background(Clock())
        self.inbox = HintInbox(path, self.background)
        self.backlog = Backlog(self.inbox, self.background, self.handle)

    async def handle(self, hint):
        self.begun.append(hint)
        if hint.project == "acme/app":
            await self.go.wait()
        if hint.detail == "crash":
            raise RuntimeError

    async def finish(self):
        self.go.set()
        while self.background.tasks:
            await asyncio.wait(self.background.tasks)

    def on_disk(self):
        with closing(sqlite3.connect(self.path)) as db:
            return db.execute("SELECT count(*) FROM hints").fetchone()[0]


@pytest.fixture
def open_desk(tmp_path):
    @asynccontextmanager
    async def open_desk():
        desk = Desk(tmp_path / "inbox.db")
        desk.backlog.start()
        yield desk
        await desk.backlog.stop()
        await desk.background.close()
        desk.inbox.close()

    return open_desk


def issues(count):
    return [Hint("issue", "acme/app", number) for number in range(count)]


async def test_a_hint_is_on_disk_from_before_the_answer_until_it_is_handled(open_desk):
    async with open_desk() as desk:
        assert await desk.backlog.accept([HINT])
        assert desk.on_disk() == 1
        await desk.finish()
        assert (desk.begun, desk.on_disk()) == ([HINT], 0)


async def test_what_a_stop_cut_short_is_handled_at_the_next_start(open_desk):
    hints = [*issues(AT_ONCE + 2), Hint("push", "acme/app", detail='é/"quoted"\\\x00')]
    async with open_desk() as desk:
        await asyncio.gather(*(desk.backlog.accept([hint]) for hint in hints))
    async with open_desk() as desk:
        await desk.finish()
        assert (sorted(desk.begun), desk.on_disk()) == (sorted(hints), 0)


async def test_a_repeat_is_handled_again_only_if_the_handler_may_have_looked_already(open_desk):
    first, *_, waiting = hints = issues(AT_ONCE + 1)
    async with open_desk() as desk:
        await desk.backlog.accept(hints)
        for _ in range(3):
            await desk.backlog.accept([first, waiting])
        await desk.finish()
        assert (desk.begun.count(first), desk.begun.count(waiting)) == (2, 1)


@pytest.mark.parametrize("turns", range(1, 6))
async def test_a_hint_that_comes_back_while_it_is_being_removed_is_kept(open_desk, turns):
    async with open_desk() as desk:
        await desk.backlog.accept([HINT])
        desk.go.set()
        desk.go.clear()
        for _ in range(turns):
            await asyncio.sleep(0)
        await desk.backlog.accept([HINT])
    assert desk.on_disk() == 1


async def test_a_project_that_hangs_delays_no_other(open_desk):
    elsewhere = Hint("issue", "acme/lib", 1)
    async with open_desk() as desk:
        await desk.backlog.accept([*issues(100), elsewhere])
        assert desk.begun == [*issues(AT_ONCE), elsewhere]


async def test_a_flood_is_read_in_a_batch_a_second_and_delays_no_other_project(open_desk):
    flood, elsewhere = issues(3 * FLOOD), Hint("issue", "acme/lib", 1)
    async with open_desk() as desk:
        seconds = asyncio.Semaphore(0)
        desk.background.clock.now = lambda: 0
        desk.background.clock.sleep = lambda _: seconds.acquire()
        desk.go.set()
        await desk.backlog.accept([*flood[:-FLOOD], elsewhere])
        await until(lambda: len(desk.backlog) == 2 * FLOOD - AT_ONCE)
        assert desk.begun == [*flood[:AT_ONCE], elsewhere]

        await desk.backlog.accept(flood[-FLOOD:])
        seconds.release()
        await until(lambda: len(desk.backlog) == len(flood) - 2 * AT_ONCE)
        assert len(desk.begun) == 2 * AT_ONCE + 1

        seconds.release()
        await desk.finish()
        assert (sorted(desk.begun), desk.on_disk()) == ([*flood, elsewhere], 0)


async def test_a_hint_that_crashes_its_handler_does_not_stop_the_rest(open_desk):
    crashing = [hint._replace(detail="crash") for hint in issues(AT_ONCE)]
    async with open_desk() as desk:
        await desk.backlog.accept([*crashing, HINT])
        await desk.finish()
        assert (desk.begun[-1], desk.background.crashes, desk.on_disk()) == (HINT, AT_ONCE, 0)


async def test_a_hint_that_cannot_be_stored_is_not_acknowledged(open_desk):
    async with open_desk() as desk:
        with closing(sqlite3.connect(desk.path)) as db:
            db.execute("CREATE TRIGGER full BEFORE INSERT ON hints BEGIN SELECT RAISE(FAIL, 'full'); END")
            assert not await desk.backlog.accept([HINT])
            db.execute("DROP TRIGGER full")
        assert await desk.backlog.accept([HINT])
        assert desk.on_disk() == 1
