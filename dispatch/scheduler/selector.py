"""The one selector: a standing pass that checks what `plan()` would start, and starts it."""

from collections.abc import Callable
from functools import partial

import structlog

from dispatch.conversation.briefing import Briefings, RunBriefing
from dispatch.projects.briefs import Briefs
from dispatch.queue.model import Entry, Lane, Start
from dispatch.refusal import Refusal
from dispatch.scheduler.claims import Claims
from dispatch.scheduler.entries import entry_of
from dispatch.scheduler.mode import Mode
from dispatch.scheduler.room import Rooms, fleet_is_selectable, starts
from dispatch.scheduler.stall import StallWatch
from dispatch.scheduler.waiting import WaitingWork
from dispatch.settings import Settings
from dispatch.signals import Changes
from dispatch.task.service import TaskService
from frontier.background import Background
from frontier.github.errors import GitHubError
from frontier.rules.issue_status import IssueStatus, Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
LEAST_PATIENCE = 1.0
RECHECK_AFTER = 30


class Selector:
    def __init__(
        self,
        frontier: Frontier,
        settings: Callable[[], Settings],
        background: Background,
        changes: Changes,
        tasks: TaskService,
        waiting: WaitingWork,
        briefs: Briefs,
        claims: Claims,
        briefings: Briefings,
        rooms: Rooms,
        mode: Mode,
        stall: StallWatch,
        before_a_pass: Callable[[], None],
        start_turn: Callable[[Start], None],
    ) -> None:
        self._frontier = frontier
        self._settings = settings
        self._background = background
        self._changes = changes
        self._tasks = tasks
        self._waiting = waiting
        self._briefs = briefs
        self._claims = claims
        self._briefings = briefings
        self._rooms = rooms
        self._mode = mode
        self._stall = stall
        self._before_a_pass = before_a_pass
        self._start_turn = start_turn
        self._armed = False
        self._typical_check = 0.0
        self.checking: set[str] = set()

    def wake(self) -> None:
        """Make a pass soon. Many calls before then lead to one."""
        if not self._armed:
            self._armed = True
            self._background.spawn(self._pass(), "pass")

    async def _pass(self) -> None:
        self._armed = False
        self.select()

    def select(self, cleared: Ref | None = None, briefing: RunBriefing | None = None) -> None:
        """One walk down the queue. A check is good only for the walk that follows it at once."""
        self._stall.began()
        self._before_a_pass()
        if self._waiting.outdated or (
            cleared and briefing and not self._briefs.is_current(cleared, briefing.brief)
        ):
            briefing = None  # the settings have just changed, so the entry is checked again
        queue, now, started = self._waiting.queue, self._background.clock.now(), False
        # An entry that is being checked is still in the queue, so each walk keeps its slot for it.
        for start, victim in list(starts(queue, self._rooms.now(), now)):
            key = start.entry.key
            if start.entry.lane is Lane.INTERACTIVE:
                self._start_turn(start)
            elif cleared and briefing and key == str(cleared):
                self._claims.claim(start, briefing, victim)
                started = True
            elif key not in self.checking:
                self.checking.add(key)
                self._background.spawn(self._check(start.entry), f"check {key}")
        if started or not self.checking:
            self._stall.completed()
        if self._mode.manual_pass and not (self.checking or self._mode.scans):
            self._mode.manual_pass = fleet_is_selectable(queue, self._rooms.now(), now)
        self._changes.touch()

    async def _check(self, entry: Entry) -> None:
        """The pre-selection check. A slow one gives up its slot, so that other Projects do not wait."""
        ref, overdue = Ref.parse(entry.key), False

        def give_way() -> None:
            nonlocal overdue
            overdue = True
            self._rooms.slow[ref.project] += 1
            self.wake()

        began, briefing = self._background.clock.now(), None
        self._background.later(("check", ref), max(LEAST_PATIENCE, 4 * self._typical_check), give_way)
        try:
            briefing = await self._briefings.gather(
                ref, partial(self._briefs.read, ref, self._outranks(entry))
            )
            self._typical_check += (min(self._background.clock.now() - began, 2) - self._typical_check) / 4
        except Refusal as refusal:
            self._waiting.defer(ref, refusal.why, RECHECK_AFTER)
        except GitHubError as error:
            log.warning("pre-selection check failed", task=entry.key, error=str(error))
            project = self._frontier.projects().get(ref.project)
            if not (project and project.fault):
                self._waiting.defer(
                    ref, Why("unreadable", f"could not be read afresh: {error}"), RECHECK_AFTER
                )
        except Exception:
            self._waiting.defer(
                ref, Why("internal_error", "its check failed; see Hostler's log"), RECHECK_AFTER
            )
            raise
        finally:
            self._background.cancel(("check", ref))
            self._rooms.slow[ref.project] -= overdue
            self.checking.discard(entry.key)
        self.select(ref, briefing)

    def _outranks(self, candidate: Entry) -> Callable[[IssueStatus], bool]:
        queue, now = self._waiting.queue, self._background.clock.now()
        bar = queue.sort_key(candidate, now)

        def outranks(blocked: IssueStatus) -> bool:
            rival = entry_of(blocked, self._tasks.get(blocked.ref), self._settings(), since=now)
            return bool(queue.sort_key(rival, now) < bar)

        return outranks
