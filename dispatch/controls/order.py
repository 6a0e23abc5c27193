"""Changing what goes first: moves, levels, `priority-next` and holds. And asking why."""

from collections.abc import Iterable

from dispatch.controls.base import Answer, IssueLookup
from dispatch.landing.landings import Landings
from dispatch.queue.model import Entry
from dispatch.queue.moves import move, pos_before, relevel
from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from dispatch.scheduler.waiting import WaitingWork
from dispatch.store.database import Database
from dispatch.task import comments
from dispatch.task.events import Prioritised, Repositioned
from dispatch.task.model import Phase
from dispatch.task.service import TaskService
from dispatch.views.names import listed, offering
from dispatch.views.queue import QueueViews
from dispatch.views.tasks import TaskViews
from dispatch.views.visibility import EVERYTHING, readers_of
from dispatch.wording import moment
from frontier.clock import Clock
from frontier.rules.levels import Level
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref
from frontier.service import Frontier


def needs_critical(level: Level) -> None:
    if level is not Level.CRITICAL:
        raise Refusal("preempt_needs_critical", f"only a critical task may preempt, and this one is {level}")


class OrderControls:
    def __init__(
        self,
        lookup: IssueLookup,
        tasks: TaskService,
        waiting: WaitingWork,
        landings: Landings,
        queue_views: QueueViews,
        task_views: TaskViews,
        frontier: Frontier,
        db: Database,
        secrets: Secrets,
        clock: Clock,
    ) -> None:
        self._lookup = lookup
        self._tasks = tasks
        self._waiting = waiting
        self._landings = landings
        self._queue_views = queue_views
        self._task_views = task_views
        self._frontier = frontier
        self._db = db
        self._secrets = secrets
        self._clock = clock

    async def move(self, ref: Ref, *, to: int | None = None, before: Ref | None = None) -> Answer:
        """To a POS, or to just before another task. With neither, to the top."""
        for each in filter(None, (ref, before)):
            await self._lookup.reread(each)
        task, queue = self._lookup.active_task(ref), self._waiting.queue
        if task and (task.request.pinned_by_preemption or task.phase is Phase.PAUSED):
            raise Refusal("task_paused", f"{ref} is paused, so it cannot be moved; resume it")
        entry = self._queued(ref)
        now, was = self._clock.now(), self._queue_views.row(ref)
        assert was
        if before:
            to = pos_before(queue, now, entry.key, self._queued(before).key)
        moved = move(queue, now, entry.key, 1 if to is None else to)
        self._reposition(moved.entries)
        level = str(moved.level)
        changed = f", and its level is now {level} (was {was['level']})" if level != was["level"] else ""
        message = f"{ref} is at position {moved.pos} of {len(queue)} (was {was['pos']}){changed}"
        return Answer(message, str(ref), pos=moved.pos, level=level)

    async def priority(
        self, ref: Ref, level: Level, *, preempt: bool = False, queued_only: bool = True
    ) -> Answer:
        """A slash command passes `queued_only=False`: on an Issue it also stands for adding the label."""
        if preempt:
            needs_critical(level)
        if queued_only:
            await self._lookup.reread(ref)
            self._queued(ref)
        else:
            await self._lookup.open_issue(ref)
        with self._db.transaction():
            if str(ref) in (queue := self._waiting.queue):
                self._reposition([relevel(queue, self._clock.now(), str(ref), level)])
            self._tasks.send(ref, Prioritised(level, preempt))
        row = self._queue_views.row(ref)
        place = f", at position {row['pos']}" if row else ""
        return Answer(
            f"{ref} is now {level}{place}", str(ref), pos=row["pos"] if row else None, level=str(level)
        )

    async def next(self, ref: Ref) -> Answer:
        await self._lookup.open_issue(ref)
        self._frontier.set_next(ref, True)
        return Answer(f"{ref} goes ahead of its Project's other fresh Issues", str(ref))

    async def hold(self, ref: Ref, held: bool) -> Answer:
        await self._lookup.open_issue(ref)
        self._frontier.set_hold(ref, held)
        self._landings.issue_changed(ref)
        return Answer(f"{ref} is {'on hold' if held else 'released'}", str(ref))

    async def why(self, ref: Ref, *, post: bool = False) -> Answer:
        """`post` also puts the answer in the status comment."""
        if self._frontier.issue_status(ref):
            await self._lookup.reread(ref)
        issue = await self._lookup.issue(ref)
        text = self._task_views.explain(issue, readers_of(issue) if post else EVERYTHING)
        if post and issue.approval and issue.held and text in (issue.held.text, issue.held.full):
            # The status comment gives this reason by itself, and keeps it current.
            self._frontier.show_status(ref)
        elif post:
            said = sentence(self._secrets.scrub(text))
            marks = comments.marks(self._tasks.get(ref), self._landings.facts(ref))
            self._frontier.set_status(ref, f"**As of {moment(self._clock.now())}:** {said}.{marks}")
        row = self._queue_views.row(ref)
        return Answer(f"{ref}: {text}", str(ref), issue.url, row and row["pos"], row and row["level"])

    def _queued(self, ref: Ref) -> Entry:
        queue = self._waiting.queue
        if entry := queue.get(str(ref)):
            return entry
        try:
            self._lookup.known(ref)
            why = self._tasks.wrong_phase(ref, "not_queued", "this works on waiting entries only").why
        except Refusal as unknown:
            why = unknown.why._replace(private=None)
        waiting = listed(each.entry.key for each in queue.in_order(self._clock.now()))
        raise offering(why.code, why.text, f"waiting: {waiting}")

    def _reposition(self, entries: Iterable[Entry]) -> None:
        waiting = self._waiting
        with self._db.transaction():
            for entry in entries:
                earlier = waiting.queue.get(entry.key)
                if entry.key in waiting.turns:
                    waiting.queue_turn(entry)
                else:
                    level = entry.level if earlier and entry.level != earlier.level else None
                    self._tasks.send(Ref.parse(entry.key), Repositioned(entry.place, level))
