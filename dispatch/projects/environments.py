"""What is known of each Project's Environment: how its commands last did, and what is being prepared."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import BaseModel

from dispatch.runner.machine import Report
from dispatch.runner.spec import Outcome, RunEvent
from dispatch.runs.preparing import Preparing, after_event
from dispatch.signals import Changes
from dispatch.store.facts import FactStore
from dispatch.store.projects import ProjectNames
from dispatch.store.records import Run
from frontier.clock import Clock

LATEST, TRIAL = "environment", "environment trial"
KEPT = {"kind", "verified", "failure", "environment", "refused_hosts", "private_hosts"}


class EnvironmentResult(BaseModel):
    """How a Project's commands did on one Machine."""

    machine: str
    commit: str
    at: float
    outcome: Outcome


@dataclass
class Activity:
    """A renewal or a trial that is under way."""

    project_id: int
    machine: str
    is_trial: bool
    preparing: Preparing | None = None


class EnvironmentStatus:
    """Also a RunObserver."""

    def __init__(self, facts: FactStore, names: ProjectNames, clock: Clock, changes: Changes) -> None:
        self._facts = facts
        self._names = names
        self._clock = clock
        self._changes = changes
        self._under_way: dict[object, Activity] = {}

    def latest(self, project: str) -> EnvironmentResult | None:
        """From a Run or a renewal."""
        return self._read(LATEST, project)

    def last_trial(self, project: str) -> EnvironmentResult | None:
        return self._read(TRIAL, project)

    def activities(self) -> dict[str, list[Activity]]:
        """By Project."""
        found: dict[str, list[Activity]] = {}
        for each in self._under_way.values():
            found.setdefault(self._names.name_of(each.project_id), []).append(each)
        return found

    @contextmanager
    def following(self, activity: Activity) -> Iterator[Report]:
        """Gives the function that hears its events."""

        def report(event: RunEvent) -> None:
            if event.kind == "preparing":
                activity.preparing = after_event(activity.preparing, event, self._clock.now())
                self._changes.touch()

        self._under_way[report] = activity
        self._changes.touch()
        try:
            yield report
        finally:
            del self._under_way[report]
            self._changes.touch()

    def record(self, activity: Activity, commit: str, outcome: Outcome) -> None:
        result = EnvironmentResult(
            machine=activity.machine,
            commit=commit,
            at=self._clock.now(),
            outcome=Outcome.model_validate(outcome.model_dump(include=KEPT)),
        )
        kind = TRIAL if activity.is_trial else LATEST
        self._facts.put(kind, str(activity.project_id), result.model_dump(mode="json", exclude_defaults=True))

    def started(self, run: Run) -> None:
        pass

    def progressed(self, run: Run) -> None:
        pass

    def ended(self, run: Run, outcome: Outcome) -> None:
        if outcome.environment:
            failure = outcome.failure if run.code == "setup_failed" else None
            of_setup = Outcome(kind=outcome.kind, environment=outcome.environment, failure=failure)
            self.record(Activity(self._names.id_of(run.project), run.machine, False), run.base, of_setup)

    def _read(self, kind: str, project: str) -> EnvironmentResult | None:
        stored = self._facts.get(kind, str(self._names.id_of(project)))
        return EnvironmentResult.model_validate(stored) if stored else None
