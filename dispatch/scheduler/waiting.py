"""Keeps the queue in step with the Issues, their Tasks, the waiting Turns and the settings."""

from collections.abc import Callable
from dataclasses import replace

from dispatch.queue.model import Entry
from dispatch.queue.order import Queue
from dispatch.scheduler.entries import entry_of, policy_of
from dispatch.settings import Settings
from dispatch.signals import PassTrigger
from dispatch.task.service import TaskService
from dispatch.task.transition import is_queued
from frontier.background import Background
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref
from frontier.service import Frontier


class WaitingWork:
    def __init__(
        self,
        frontier: Frontier,
        tasks: TaskService,
        settings: Callable[[], Settings],
        background: Background,
        trigger: PassTrigger,
    ) -> None:
        self._frontier = frontier
        self._tasks = tasks
        self._settings = settings
        self._background = background
        self._trigger = trigger
        self.queue = Queue(policy_of(settings()))
        self.turns: dict[str, Entry] = {}
        self._deferred: dict[Ref, Why] = {}

    def task_changed(self, ref: Ref) -> None:
        self.requeue(ref)
        self._trigger.now()

    def requeue(self, ref: Ref) -> None:
        issue, task = self._frontier.issue_status(ref), self._tasks.get(ref)
        if not (issue and is_queued(task, issue)):
            self.queue.discard(str(ref))
            return
        entry = entry_of(issue, task, self._settings())
        self.queue.put(replace(entry, veto=self._deferred[ref]) if ref in self._deferred else entry)
        if entry.not_before > self._background.clock.now():
            self._trigger.at(ref, entry.not_before)

    def defer(self, ref: Ref, why: Why, seconds: float) -> None:
        """Veto an entry for a while."""

        def end() -> None:
            del self._deferred[ref]
            self.task_changed(ref)

        self._deferred[ref] = why
        self._background.later(("defer", ref), seconds, end)
        self.task_changed(ref)

    def queue_turn(self, entry: Entry) -> None:
        self.turns[entry.key] = entry
        self.queue.put(entry)
        self._trigger.now()

    def unqueue_turn(self, key: str) -> None:
        self.turns.pop(key, None)
        self.queue.discard(key)
        self._trigger.now()

    def settings_changed(self, before: Settings) -> None:
        """File again the entries of the Projects that are affected."""
        settings, frontier = self._settings(), self._frontier
        policy = policy_of(settings)
        if replace(policy, projects={}) == replace(self.queue.policy, projects={}):
            self.queue.policy = policy
            changed = [name for name in frontier.projects() if before.project(name) != settings.project(name)]
            issues = [issue for name in changed for issue in frontier.issue_statuses(name)]
        else:
            self.queue, issues = Queue(policy), list(frontier.issue_statuses())
        for entry in self.turns.values():
            self.queue.put(entry)
        for issue in issues:
            self.requeue(issue.ref)

    def project_renamed(self, old: str, new: str) -> None:
        """Only Turns need this: the Frontier reports each Issue under both of its names."""
        for entry in [entry for entry in self.turns.values() if entry.project == old]:
            self.queue_turn(replace(entry, project=new))
