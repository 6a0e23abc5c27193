"""The only writer of Tasks: it takes events in order, stores each step and performs its effects."""

from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import assert_never

import structlog
from pydantic import TypeAdapter

from dispatch.notifier import Notifier
from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from dispatch.settings import Settings
from dispatch.store.database import Database
from dispatch.store.ledger import spent_on
from dispatch.store.tasks import TaskRow, concluded_rows
from dispatch.task import comments, effects
from dispatch.task.events import Reverted, TaskEvent
from dispatch.task.facts import TaskFacts
from dispatch.task.model import Phase, Task
from dispatch.task.ports import CheckoutPort, LandingPort, RunPort
from dispatch.task.transition import transition, violations, wrong_phase
from frontier.clock import Clock
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()
TASK = TypeAdapter(Task)


class TaskService:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        settings: Callable[[], Settings],
        clock: Clock,
        secrets: Secrets,
        notifier: Notifier,
        runs: RunPort,
        checkouts: CheckoutPort,
        landings: LandingPort,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._settings = settings
        self._clock = clock
        self._secrets = secrets
        self._notifier = notifier
        self._runs = runs
        self._checkouts = checkouts
        self._landings = landings
        self._events: deque[tuple[Ref, TaskEvent]] = deque()
        self.listeners: list[Callable[[Ref], None]] = []
        """Each is called after an event on that Issue."""
        self._load()
        db.projects.listeners.append(lambda *_: self._load())

    @property
    def open(self) -> Mapping[Ref, Task]:
        return self._open

    def get(self, ref: Ref) -> Task | None:
        """The Issue's open Task."""
        return self._open.get(ref)

    def latest(self, ref: Ref) -> Task | None:
        """The Issue's Task, open or not."""
        if task := self.get(ref):
            return task
        row = self._db.first(TaskRow, project=ref.project, number=ref.number)
        return _task(row) if row else None

    def concluded(
        self, projects: Collection[str] | None, limit: int, phase: Phase | None = None
    ) -> list[Task]:
        """The latest to have concluded come first."""
        phases = [phase] if phase else [Phase.STOPPED, Phase.DONE]
        return [_task(row) for row in concluded_rows(self._db, projects, phases, limit)]

    def facts(self, ref: Ref) -> TaskFacts:
        settings = self._settings()
        return TaskFacts(
            ref=ref,
            now=self._clock.now(),
            settings=settings.project(ref.project),
            ready_label=settings.labels.ready,
            watched=ref.project in self._frontier.projects(),
            issue=self._frontier.issue_status(ref),
            landing=self._landings.facts(ref),
            halt=self._runs.halt_of(ref),
            spent_usd=spent_on(self._db, ref),
        )

    def accepted(self, ref: Ref, events: Collection[TaskEvent]) -> list[TaskEvent]:
        """Those of the events that would not be refused now. Changes nothing."""
        with self._db.transaction():
            task, facts = self.latest(ref), self.facts(ref)
        return [event for event in events if not isinstance(transition(task, event, facts), Refusal)]

    def wrong_phase(self, ref: Ref, code: str, needs: str) -> Refusal:
        return wrong_phase(code, needs, self.latest(ref), self.facts(ref))

    def send(self, ref: Ref, event: TaskEvent) -> None:
        """Handle an event, or raise its Refusal. One sent by an effect waits for the current one to end."""
        self._events.append((ref, event))
        if len(self._events) > 1:
            return
        try:
            with self._db.transaction():
                while self._events:
                    self._handle(*self._events[0])
                    self._events.popleft()
        finally:
            self._events.clear()

    @contextmanager
    def revertible(self, ref: Ref) -> Iterator[None]:
        """Take back what the block did to the Task if it raises a Refusal, as when GitHub fails half way."""
        before, issue = self.latest(ref), self._frontier.issue_status(ref)
        try:
            yield
        except Refusal as refusal:
            if self.latest(ref) != before:
                self.send(ref, Reverted(before, bool(issue and issue.approval), refusal.why))
            raise

    def _load(self) -> None:
        self._open = {task.ref: task for task in map(_task, self._db.find(TaskRow, open=True))}

    def _handle(self, ref: Ref, event: TaskEvent) -> None:
        before = self.latest(ref)
        step = transition(before, event, facts := self.facts(ref))
        if isinstance(step, Refusal):
            raise step
        if broken := list(violations(before, event, step.task)):
            log.error("a Task broke an invariant", task=str(ref), exc_info=AssertionError(*broken))
        if step.task != before:
            self._store(ref, step.task)
        if step.task:
            for effect in step.effects:
                self._perform(effect, step.task, facts)
        for listener in self.listeners:
            listener(ref)

    def _store(self, ref: Ref, task: Task | None) -> None:
        if task is None:
            self._db.delete(TaskRow, **ref._asdict())
        else:
            document = TASK.dump_python(task, mode="json", exclude={"ref", "phase", "updated"})
            columns = {"phase": task.phase, "open": task.open, "updated": task.updated, "document": document}
            self._db.save(TaskRow(**ref._asdict(), **columns))
        if task and task.open:
            self._open[ref] = task
        else:
            self._open.pop(ref, None)

    def _perform(self, effect: effects.Effect, task: Task, facts: TaskFacts) -> None:
        ref, frontier, scrub = task.ref, self._frontier, self._secrets.scrub
        match effect:
            case effects.SetLabel(state):
                frontier.set_state(ref, state)
            case effects.SetLevel(level):
                frontier.set_level(ref, level)
            case effects.ShowStatus():
                # Earlier effects may have changed the Issue's label or its Landing.
                facts = replace(facts, issue=frontier.issue_status(ref), landing=self._landings.facts(ref))
                text = scrub(comments.status(task, facts))
                create = task.workspace is not None or task.delivered
                frontier.set_status(ref, text, create=create, passing=comments.is_passing(task, facts))
            case effects.PostComment(text):
                frontier.announce(ref, f"{task.phase}-{facts.now:.3f}", scrub(text))
            case effects.CallPerson():
                self._notifier.notify(f"{ref} needs a person: {task.why.full if task.why else task.phase}")
            case effects.HaltRun(halt, message):
                self._runs.halt_issue(ref, halt, message)
            case effects.ReleaseCheckout(workspace, unsaved, keep_for):
                self._checkouts.release(workspace, unsaved, keep_for)
            case effects.Rescue(name, commit):
                self._checkouts.rescue(name, ref.project, commit)
            case effects.Deliver(outcome):
                self._landings.deliver(task, outcome)
            case effects.EndLanding():
                self._landings.end(ref)
            case effects.SetMergedInto(branch):
                frontier.plans.set_merged_into(ref, branch)
            case _:
                assert_never(effect)


def _task(row: TaskRow) -> Task:
    columns = {"ref": (row.project, row.number), "phase": row.phase, "updated": row.updated}
    return TASK.validate_python(row.document | columns)
