"""Tells the circuit breaker, and then the Task, how a Run ended."""

from dispatch.failures import FAILURES
from dispatch.queue.model import Lane
from dispatch.queue.moves import first_among_low
from dispatch.runner.spec import Failure, Outcome
from dispatch.runs.live import LiveRuns
from dispatch.scheduler.faults import Faults
from dispatch.scheduler.waiting import WaitingWork
from dispatch.store.records import Run
from dispatch.task.events import Refunded, Repositioned, RunEnded
from dispatch.task.model import Halt
from dispatch.task.service import TaskService
from frontier.clock import Clock


class RunCompletion:
    def __init__(
        self, tasks: TaskService, runs: LiveRuns, waiting: WaitingWork, faults: Faults, clock: Clock
    ) -> None:
        self._tasks = tasks
        self._runs = runs
        self._waiting = waiting
        self._faults = faults
        self._clock = clock

    def complete(self, run: Run, outcome: Outcome) -> None:
        halt, excused = Halt(run.halt) if run.halt else None, False
        if outcome.kind in ("done", "question"):
            self._faults.succeeded(run)
        elif outcome.failure and halt not in (Halt.ABORT, Halt.PAUSE):
            excused = self._is_excused(run, outcome.failure)
        self._tasks.send(run.ref, RunEnded(outcome, halt, run.message, excused))
        queue = self._waiting.queue
        if (entry := queue.get(run.key)) and entry.pinned_by_preemption:
            self._tasks.send(run.ref, Repositioned(first_among_low(queue, self._clock.now(), entry).place))

    def _is_excused(self, run: Run, failure: Failure) -> bool:
        """Count the failure toward the breaker. True if that shows the fault not to be this Issue's."""
        known = self._faults.is_known(run, failure.code)
        trip = self._faults.failed(run, failure, charged=FAILURES[failure.code].costs_attempt and not known)
        if trip is None:
            return known
        for ref in trip.refunds:
            if ref != run.ref:
                self._tasks.send(ref, Refunded())
        for live in self._runs.live.values():
            if live.run.lane == Lane.FLEET and not live.handed_over:
                self._runs.halt(live, Halt.BREAKER)
        return run.ref in trip.refunds
