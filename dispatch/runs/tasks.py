"""The open Tasks and the queue, kept in step with the store, the labels and the status comments."""

from dataclasses import replace

from dispatch.core import Core
from dispatch.queue.model import Entry
from dispatch.queue.order import Queue
from dispatch.runs.entries import entry_of, policy_of, waits
from dispatch.settings import Settings
from dispatch.store.queries import open_tasks, spent_on
from dispatch.store.records import Phase, Task
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref


class Tasks:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.open = {task.ref: task for task in open_tasks(core.db)}
        """Also a concluded Task whose Approval still stands, so that the same Approval cannot start twice."""
        self.queue = Queue(policy_of(core.settings))
        self.turns: dict[str, Entry] = {}
        self.closing: set[Ref] = set()
        self.doubted = set(map(Ref.parse, core.facts("doubted")))
        """From a backup, and yet to be compared with their Issues."""
        self._deferred: dict[Ref, Why] = {}
        self._renamed: set[str] = set()
        for task in self.open.values():
            self._attend(task)

    def get(self, ref: Ref) -> Task | None:
        return self.open.get(ref)

    def latest(self, ref: Ref) -> Task | None:
        """Concluded or not."""
        return self.get(ref) or self._core.db.first(Task, project=ref.project, number=ref.number)

    def ensure(self, ref: Ref) -> Task:
        """Its open Task, or a new one that is not saved yet."""
        if task := self.get(ref):
            return task
        task = Task(project=ref.project, number=ref.number, spent_usd=spent_on(self._core.db, ref))
        if (issue_status := self._core.frontier.issue_status(ref)) and issue_status.approval:
            task.approved_at, task.approver = issue_status.approval.at, issue_status.approval.by
        return task

    def save(self, task: Task) -> None:
        if issue_status := self._core.frontier.issue_status(task.ref):
            task.title = issue_status.title or task.title
        task.updated = self._core.now()
        self._core.db.save(task)
        if task.concluded and task.approved_at is None:
            self.open.pop(task.ref, None)
        else:
            self.open[task.ref] = task
        self._attend(task)
        self.requeue(task.ref)
        self._core.rearm()

    def drop(self, ref: Ref) -> None:
        """Forget a request that never led to a Run."""
        self._core.db.delete(Task, project=ref.project, number=ref.number)
        self.open.pop(ref, None)
        self.requeue(ref)

    def doubt(self, ref: Ref) -> None:
        self.doubted.add(ref)
        self._core.remember("doubted", str(ref))

    def end_doubt(self, ref: Ref, *, is_current: bool) -> None:
        self.doubted.remove(ref)
        with self._core.db.transaction():
            self._core.forget("doubted", str(ref))
            if not is_current:
                self.drop(ref)

    def requeue(self, ref: Ref) -> None:
        issue_status, task = self._core.frontier.issue_status(ref), self.get(ref)
        if issue_status and waits(issue_status, task):
            entry = entry_of(issue_status, task, self._core.settings)
            self.queue.put(replace(entry, veto=self._deferred[ref]) if ref in self._deferred else entry)
        else:
            self.queue.discard(str(ref))

    def defer(self, ref: Ref, why: Why, seconds: float) -> None:
        def end() -> None:
            del self._deferred[ref]
            self.requeue(ref)
            self._core.rearm()

        self._deferred[ref] = why
        self._core.background.later(("defer", ref), seconds, end)
        self.requeue(ref)
        self._core.rearm()

    def queue_turn(self, entry: Entry) -> None:
        self.turns[entry.key] = entry
        self.queue.put(entry)
        self._core.rearm()

    def unqueue_turn(self, key: str) -> None:
        self.turns.pop(key, None)
        self.queue.discard(key)

    def refile(self, before: Settings) -> None:
        """After the settings, or the Projects' names, have changed. Only the Projects affected pay."""
        settings, frontier = self._core.settings, self._core.frontier
        policy = policy_of(settings)
        projects, self._renamed = self._renamed, set()
        projects |= {name for name in frontier.projects() if before.project(name) != settings.project(name)}
        if replace(policy, projects={}) == replace(self.queue.policy, projects={}):
            self.queue.policy = policy
            issue_statuses = [
                issue_status for name in projects for issue_status in frontier.issue_statuses(name)
            ]
        else:
            self.queue, issue_statuses = Queue(policy), list(frontier.issue_statuses())
        for entry in self.turns.values():
            self.queue.put(entry)
        for issue_status in issue_statuses:
            self.requeue(issue_status.ref)

    def rename(self, old: str, new: str) -> None:
        self._renamed.add(new)
        for ref in [ref for ref in self.open if ref.project == old]:
            task = self.open.pop(ref)
            task.project = new
            self.open[task.ref] = task
        for entry in [entry for entry in self.queue if entry.project == old]:
            self.queue.discard(entry.key)
            if self.turns.pop(entry.key, None):
                self.queue_turn(replace(entry, project=new))

    def _attend(self, task: Task) -> None:
        (self.closing.add if task.phase == Phase.CLOSING else self.closing.discard)(task.ref)
        if task.not_before > self._core.now():
            self._core.rearm_at(task.ref, task.not_before)
