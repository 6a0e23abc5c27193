"""Applies what every Run spends and meets to the daily budgets and to its Credential."""

from dispatch.failures import FAILURES
from dispatch.runner.spec import Outcome
from dispatch.runs.live import LiveRuns
from dispatch.scheduler.credentials import Credentials
from dispatch.scheduler.spend import Spend
from dispatch.store.records import Run
from dispatch.task.model import Halt


class Accounting:
    """A `RunObserver`."""

    def __init__(self, runs: LiveRuns, spend: Spend, credentials: Credentials) -> None:
        self._runs = runs
        self._spend = spend
        self._credentials = credentials
        self._fingerprints: dict[str, str] = {}
        """By Run, of the key that it started with."""

    def started(self, run: Run) -> None:
        self._fingerprints[run.id] = self._credentials.fingerprint(run.credential)
        self._spend.count(run)

    def progressed(self, run: Run) -> None:
        self._credentials.served(run.credential, run.started)
        self._spend.count(run)
        for live in self._runs.live.values():
            if why := self._spend.hold(None) or self._spend.hold(live.run.project):
                self._runs.halt(live, Halt.BUDGET, why.text)

    def ended(self, run: Run, outcome: Outcome) -> None:
        fingerprint, failure = self._fingerprints.pop(run.id), outcome.failure
        self._spend.count(run)
        if failure and FAILURES[failure.code].parks:
            self._credentials.park(run.credential, failure, fingerprint, run.started)
        elif outcome.kind in ("done", "question"):
            self._credentials.served(run.credential, run.started)
