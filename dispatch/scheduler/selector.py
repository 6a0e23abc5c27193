"""The one selector: a standing pass that checks what `plan()` would start, and starts it."""

from collections.abc import Callable

import structlog

from dispatch.core import Core
from dispatch.queue.model import Entry, Lane, Start
from dispatch.runs.claims import Claims
from dispatch.runs.entries import entry_of
from dispatch.runs.tasks import Tasks
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.room import Rooms, fleet_is_selectable, starts
from dispatch.scheduler.stall import StallWatch
from frontier.github.errors import GitHubError
from frontier.reports import Brief
from frontier.rules.issue_status import IssueStatus, Why
from frontier.rules.refs import Ref

log = structlog.get_logger()
LEAST_PATIENCE = 1.0
RECHECK_AFTER = 30


class Selector:
    def __init__(
        self,
        core: Core,
        tasks: Tasks,
        claims: Claims,
        rooms: Rooms,
        mode: Mode,
        stall: StallWatch,
        catch_up: Callable[[], None],
    ) -> None:
        self._core = core
        self._tasks = tasks
        self._claims = claims
        self._rooms = rooms
        self._mode = mode
        self._stall = stall
        self._catch_up = catch_up
        self._armed = False
        self._typical_check = 0.0
        self.checking: set[str] = set()
        self.start_turn: Callable[[Start], None] | None = None

    def rearm(self) -> None:
        if not self._armed:
            self._armed = True
            self._core.background.spawn(self._wake(), "pass")

    async def _wake(self) -> None:
        self._armed = False
        self.select()

    def select(self, cleared: Ref | None = None, brief: Brief | None = None) -> None:
        """One walk down the queue. A check is good only for the walk that follows it at once."""
        self._stall.began()
        self._catch_up()
        queue, now, started = self._tasks.queue, self._core.now(), False
        # An entry that is being checked is still in the queue, so each walk keeps its slot for it.
        for start, victim in list(starts(queue, self._rooms.now(), now)):
            key = start.entry.key
            if start.entry.lane is Lane.INTERACTIVE and self.start_turn:
                self.start_turn(start)
            elif cleared and brief and key == str(cleared):
                self._claims.claim(start, brief, victim)
                started = True
            elif key not in self.checking:
                self.checking.add(key)
                self._core.background.spawn(self._check(start.entry), f"check {key}")
        if started or not self.checking:
            self._stall.completed()
        if self._mode.manual_pass and not (self.checking or self._mode.scans):
            self._mode.manual_pass = fleet_is_selectable(queue, self._rooms.now(), now)
        self._core.changes.touch()

    async def _check(self, entry: Entry) -> None:
        """The pre-selection check. A slow one gives up its slot, so that other Projects do not wait."""
        core, ref, overdue = self._core, Ref.parse(entry.key), False

        def give_way() -> None:
            nonlocal overdue
            overdue = True
            self._rooms.slow[ref.project] += 1
            self.rearm()

        began, brief = core.now(), None
        core.background.later(("check", ref), max(LEAST_PATIENCE, 4 * self._typical_check), give_way)
        try:
            brief = await core.frontier.check(ref, self._outranks(entry))
            self._typical_check += (min(core.now() - began, 2) - self._typical_check) / 4
        except GitHubError as error:
            log.warning("pre-selection check failed", task=entry.key, error=str(error))
            project = core.frontier.projects().get(ref.project)
            if not (project and project.fault):
                self._tasks.defer(ref, Why("unreadable", f"could not be read afresh: {error}"), RECHECK_AFTER)
        except Exception:
            self._tasks.defer(
                ref, Why("internal_error", "its check failed; see Hostler's log"), RECHECK_AFTER
            )
            raise
        finally:
            core.background.cancel(("check", ref))
            self._rooms.slow[ref.project] -= overdue
            self.checking.discard(entry.key)
        self.select(ref, brief)

    def _outranks(self, candidate: Entry) -> Callable[[IssueStatus], bool]:
        queue, now = self._tasks.queue, self._core.now()
        bar = queue.sort_key(candidate, now)

        def outranks(blocked: IssueStatus) -> bool:
            rival = entry_of(blocked, self._tasks.get(blocked.ref), self._core.settings, since=now)
            return bool(queue.sort_key(rival, now) < bar)

        return outranks
