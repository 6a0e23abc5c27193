"""A crash of the app in this process, as sudden as `kill -9`.

At the chosen point the data folder is copied as it stands, and GitHub stops hearing the app and sending to
it. Whatever the app does on its way down is thrown away: the next one starts from the copy.
"""

import shutil
import sqlite3
import subprocess
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from tests.standin import Refused


class Tripwire:
    """Counts the points before and after each store commit and each write to GitHub, and crashes at one."""

    def __init__(self, world, at=None):
        self.passed = []
        self.crashed_at = None
        self.down = False
        self._world = world
        self._at = at
        self._wreck = world.folder / "wreck"
        self._watch_commits(world.app.db)
        world.github.before("*", "", self._before_call, times=None)
        world.github.after("*", "", partial(self._pass_call, "after"), times=None)

    def crash(self, point):
        world = self._world
        self.crashed_at, self.down = point, True
        world.github.app.hook_url = None
        with _children_frozen():
            subprocess.run(["cp", "-a", world.data_dir, self._wreck], check=True)
        world.app.background.halt()

    async def clear_up(self):
        """Leaves the data folder as it was at the crash, ready for the next start."""
        world = self._world
        await world.app.background.close()
        await world.stop()
        await world.until(lambda: all(call.ended for call in world.github.calls))
        shutil.rmtree(world.data_dir)
        self._wreck.rename(world.data_dir)
        world.github.app.hook_url = f"{world.url}/webhook"
        self.down = False

    def _pass(self, point):
        if self.crashed_at is None:
            if len(self.passed) == self._at:
                self.crash(point)
            self.passed.append(point)

    def _before_call(self, call):
        self._pass_call("before", call)
        if self.down:
            raise Refused(503, "The caller is dead")

    def _pass_call(self, side, call):
        if _is_write(call):
            self._pass(f"{side} {call.method} {call.path}")

    def _watch_commits(self, db):
        driver, dialect = db._connection.connection.dbapi_connection, db._engine.dialect
        commit, changes = dialect.do_commit, driver.total_changes

        def watched(connection):
            nonlocal changes
            if driver.total_changes == changes:
                return commit(connection)
            changes = driver.total_changes
            self._pass("before a commit")
            commit(connection)
            return self._pass("after a commit")

        dialect.do_commit = watched


class FailingCommit(Tripwire):
    """The commit at the point fails as on a full disk. What follows is left to the app."""

    def crash(self, point):
        self.crashed_at, self.down = point, True
        error = sqlite3.OperationalError("database or disk is full")
        error.sqlite_errorcode = sqlite3.SQLITE_FULL
        raise error

    async def clear_up(self):
        world = self._world
        await world.until(lambda: not (world.app.background.tasks or world.model.held))
        await world.stop()
        self.down = False

    def _pass(self, point):
        if point == "before a commit":
            super()._pass(point)

    def _before_call(self, call):
        pass


def _is_write(call):
    if call.path.endswith("/graphql"):
        return call.body["query"].lstrip().startswith("mutation")
    return call.method != "GET" and not call.path.endswith(("/access_tokens", "/git-upload-pack"))


@contextmanager
def _children_frozen():
    """So that a copy shows one moment. A child may start another until it is itself frozen."""
    frozen = set()
    try:
        while fresh := set(psutil.Process().children(recursive=True)) - frozen:
            frozen |= fresh
            for child in fresh:
                with suppress(psutil.NoSuchProcess):
                    child.suspend()
        yield
    finally:
        for child in frozen:
            with suppress(psutil.NoSuchProcess):
                child.resume()
