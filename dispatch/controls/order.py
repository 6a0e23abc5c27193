"""Changing what goes first: moves, levels, `priority-next` and holds. And asking why."""

from collections.abc import Iterable

from dispatch.controls.base import Answer, Control
from dispatch.controls.names import listed
from dispatch.core import Core
from dispatch.queue.model import Entry
from dispatch.queue.moves import move, pos_before, relevel
from dispatch.refusal import Refusal
from dispatch.runs import notes
from dispatch.store.records import Phase, Task
from dispatch.views.queue import row_of
from dispatch.views.tasks import explain
from dispatch.wording import moment
from frontier.rules.levels import Level
from frontier.rules.markdown import sentence
from frontier.rules.refs import Ref


def needs_critical(level: Level) -> None:
    if level is not Level.CRITICAL:
        raise Refusal("preempt_needs_critical", f"only a critical task may preempt, and this one is {level}")


def set_level(core: Core, task: Task, level: Level) -> None:
    task.normal = level is Level.NORMAL
    core.frontier.set_level(task.ref, None if task.normal else level)


class OrderControls(Control):
    async def move(self, ref: Ref, *, to: int | None = None, before: Ref | None = None) -> Answer:
        """To a POS, or to just before another task. With neither, to the top."""
        for each in filter(None, (ref, before)):
            await self._look_again(each)
        task, queue = self._open_task(ref), self._parts.tasks.queue
        if task and (task.tied or task.phase == Phase.PAUSED):
            raise Refusal("task_paused", f"{ref} is paused, so it cannot be moved; resume it")
        entry = self._queued(ref)
        now, was = self._core.now(), row_of(self._parts, ref)
        assert was
        if before:
            to = pos_before(queue, now, entry.key, self._queued(before).key)
        moved = move(queue, now, entry.key, 1 if to is None else to)
        self._store(moved.entries)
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
            await self._look_again(ref)
            self._queued(ref)
        else:
            await self._open_issue_status(ref)
        tasks = self._parts.tasks
        with self._core.db.transaction():
            if str(ref) in tasks.queue:
                self._store([relevel(tasks.queue, self._core.now(), str(ref), level)])
            task = tasks.ensure(ref)
            task.preempt = preempt or (task.preempt and level is Level.CRITICAL)
            task.anyway = task.anyway or preempt
            set_level(self._core, task, level)
            # A stopped Issue gets only the label: a new Task would hide why it stopped, and its pull request.
            if task.approved_at is not None or tasks.get(ref) or not tasks.latest(ref):
                tasks.save(task)
        row = row_of(self._parts, ref)
        place = f", at position {row['pos']}" if row else ""
        return Answer(
            f"{ref} is now {level}{place}", str(ref), pos=row["pos"] if row else None, level=str(level)
        )

    async def next(self, ref: Ref) -> Answer:
        await self._open_issue_status(ref)
        self._core.frontier.set_next(ref, True)
        return Answer(f"{ref} goes ahead of its Project's other fresh Issues", str(ref))

    async def hold(self, ref: Ref, held: bool) -> Answer:
        await self._open_issue_status(ref)
        self._core.frontier.set_hold(ref, held)
        self._parts.landings.issue_changed(ref)
        return Answer(f"{ref} is {'on hold' if held else 'released'}", str(ref))

    async def why(self, ref: Ref, *, post: bool = False) -> Answer:
        """`post` also puts the answer in the status comment."""
        if self._core.frontier.issue_status(ref):
            await self._look_again(ref)
        issue_status = await self._issue_status(ref)
        text, row = explain(self._parts, issue_status), row_of(self._parts, ref)
        if post and issue_status.approval and issue_status.held and text == issue_status.held.text:
            # The status comment gives this reason by itself, and keeps it current.
            self._core.frontier.show_status(ref)
        elif post:
            said = self._core.secrets.scrub(text)
            marks = notes.marks(self._parts.tasks.get(ref), self._parts.landings.view(ref))
            self._core.frontier.set_status(
                ref, f"**As of {moment(self._core.now())}:** {sentence(said)}.{marks}"
            )
        return Answer(f"{ref}: {text}", str(ref), issue_status.url, row and row["pos"], row and row["level"])

    def _queued(self, ref: Ref) -> Entry:
        if entry := self._parts.tasks.queue.get(str(ref)):
            return entry
        refusal = self._wrong_phase("not_queued", ref, "this works on waiting entries only")
        waiting = listed(each.entry.key for each in self._parts.tasks.queue.in_order(self._core.now()))
        raise Refusal(refusal.code, f"{refusal.message.partition('; valid')[0]}; waiting: {waiting}")

    def _store(self, entries: Iterable[Entry]) -> None:
        tasks = self._parts.tasks
        with self._core.db.transaction():
            for entry in entries:
                if entry.key in tasks.turns:
                    tasks.queue_turn(entry)
                    continue
                task, earlier = tasks.ensure(Ref.parse(entry.key)), tasks.queue.get(entry.key)
                task.place = entry.place
                if earlier and entry.level is not None and entry.level != earlier.level:
                    set_level(self._core, task, entry.level)
                tasks.save(task)
