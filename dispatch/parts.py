"""Builds the parts of Dispatch in the order in which they need each other."""

from collections.abc import Callable

from dispatch.core import Core
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.claims import Claims
from dispatch.runs.endings import RunCompletion
from dispatch.runs.follower import IssueSync
from dispatch.runs.lifecycle import Lifecycle
from dispatch.runs.live import Runs
from dispatch.runs.tasks import Tasks
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.credentials import Credentials
from dispatch.scheduler.faults import Faults
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.room import Rooms
from dispatch.scheduler.selector import Selector
from dispatch.scheduler.spend import Spend
from dispatch.scheduler.stall import StallWatch


class Parts:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.mode = Mode(core)
        self.spend = Spend(core)
        self.backoffs = Backoffs(core)
        self.credentials = Credentials(core)
        self.checkouts = Checkouts(core)
        self.tasks = tasks = Tasks(core)
        self.runs = runs = Runs(core, self.credentials, self.spend)
        self.lifecycle = lifecycle = Lifecycle(core, tasks, runs, self.checkouts)
        self.landings = lifecycle.landings
        self.follower = IssueSync(core, tasks, runs, lifecycle)
        endings = RunCompletion(core, tasks, runs, lifecycle, Faults(core, self.mode, self.backoffs))
        self.claims = Claims(core, tasks, runs, lifecycle, endings, self.checkouts, self.backoffs, self.spend)
        self.rooms = Rooms(core, self.mode, runs, self.landings, self.credentials, self.backoffs, self.spend)
        self.stall = StallWatch(core, runs.live)
        self.selector = Selector(core, tasks, self.claims, self.rooms, self.mode, self.stall, self.catch_up)
        self.on_reconfigured: list[Callable[[], None]] = []
        self._settings = core.settings

    def catch_up(self) -> None:
        """Take in the latest config, keys and Issue statuses. Comes before every pass, control and view."""
        self.core.config.reload()
        if (settings := self.core.settings) is not self._settings:
            before, self._settings = self._settings, settings
            self.tasks.refile(before)
            self.backoffs.lift()
            for callback in self.on_reconfigured:
                callback()
            self.core.rearm()
        self.credentials.review()
        self.follower.catch_up()
