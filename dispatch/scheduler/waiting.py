"""Keeps the queue in step with the Issues, their Tasks, the waiting Turns and the settings."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from dispatch.queue.model import Entry
from dispatch.queue.order import Queue
from dispatch.scheduler.entries import entry_of, policy_of
from dispatch.settings import Settings
from dispatch.signals import PassTrigger
from dispatch.task.events import SettingsChanged
from dispatch.task.service import TaskService
from dispatch.task.transition import is_queued
from frontier.background import Background, Coalescer
from frontier.rules.issue_status import Why
from frontier.rules.refs import Ref
from frontier.service import Frontier

REFILED_AT_ONCE = 200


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
        self.outdated: set[str] = set()
        """The entries that are still filed under earlier settings. No Issue starts while there are any."""
        self._refiling: Coalescer[None] = Coalescer(background, "refile the queue", self._refile_the_rest)

    def task_changed(self, ref: Ref) -> None:
        self.requeue(ref)
        self._trigger.now()

    def requeue(self, ref: Ref) -> None:
        issue, task = self._frontier.issue_status(ref), self._tasks.get(ref)
        if not (issue and is_queued(task, issue)):
            self.queue.discard(str(ref))
            return
        entry = entry_of(issue, task, self._settings())
        if issue.joins and (plan := self._frontier.issue_status(issue.joins.plan)):
            chain = self._frontier.plans.chain_behind(ref, issue.joins)
            entry = replace(entry, created=plan.created, chain=chain)
        self.queue.put(replace(entry, veto=self._deferred[ref]) if ref in self._deferred else entry)
        if entry.not_before > self._background.clock.now():
            self._trigger.at(ref, entry.not_before)

    def defer(self, ref: Ref, why: Why, seconds: float) -> None:
        """Veto an entry for a while."""
        self._deferred[ref] = why
        self._background.later(("defer", ref), seconds, lambda: self.end_deferral(ref))
        self.task_changed(ref)

    def end_deferral(self, ref: Ref) -> None:
        self._background.cancel(("defer", ref))
        if self._deferred.pop(ref, None):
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
        """File again the entries of the Projects that are affected, a few at a time."""
        settings, earlier = self._settings(), self.queue.policy
        self.queue.policy = policy_of(settings)
        for_all = replace(earlier, projects={}) != replace(self.queue.policy, projects={})
        changed = {
            name
            for name in {entry.project for entry in self.queue}
            if for_all or before.project(name) != settings.project(name)
        }
        for entry in self.turns.values():
            self.queue.put(entry)
        self.outdated |= {entry.key for entry in self.queue if entry.project in changed} - self.turns.keys()
        self._refile_some()
        if self.outdated:
            self._refiling.poke(None)
        for entry in [entry for entry in self.queue if entry.not_before and entry.project in changed]:
            old = before.project(entry.project)
            keys = frozenset(
                key for key, value in settings.project(entry.project) if value != getattr(old, key)
            )
            self._tasks.send(Ref(entry.project, entry.number), SettingsChanged(keys))

    def _refile_some(self) -> None:
        for _ in range(min(REFILED_AT_ONCE, len(self.outdated))):
            self.requeue(Ref.parse(self.outdated.pop()))

    async def _refile_the_rest(self, _: None) -> None:
        while self.outdated:
            self._refile_some()
            await asyncio.sleep(0)
        self._trigger.now()

    def project_renamed(self, old: str, new: str) -> None:
        """Only Turns need this: the Frontier reports each Issue under both of its names."""
        for entry in [entry for entry in self.turns.values() if entry.project == old]:
            self.queue_turn(replace(entry, project=new))
