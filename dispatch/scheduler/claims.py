"""Turns a decision to start into a claim and a live Run."""

from dispatch.conversation.briefing import RunBriefing
from dispatch.projects.repository_files import RepositoryFiles
from dispatch.queue.model import OccupiedSlot, Start
from dispatch.refusal import Refusal
from dispatch.runner.spec import RunEvent, RunSpec
from dispatch.runs.live import LiveRun, LiveRuns
from dispatch.runs.specs import RunSpecs, activity_of
from dispatch.runs.steering import SteeringSender
from dispatch.scheduler.backoffs import Backoffs
from dispatch.scheduler.breaker import Scope
from dispatch.scheduler.completion import RunCompletion
from dispatch.store.database import Database
from dispatch.store.records import Run
from dispatch.task.events import Charged, Claimed, ThreadStarted
from dispatch.task.model import Halt
from dispatch.task.moves import fresh
from dispatch.task.on_run import over_budget
from dispatch.task.service import TaskService
from frontier.rules.refs import Ref


class Claims:
    def __init__(
        self,
        db: Database,
        tasks: TaskService,
        runs: LiveRuns,
        specs: RunSpecs,
        completion: RunCompletion,
        backoffs: Backoffs,
        steering: SteeringSender,
        files: RepositoryFiles,
    ) -> None:
        self._db = db
        self._tasks = tasks
        self._runs = runs
        self._specs = specs
        self._completion = completion
        self._backoffs = backoffs
        self._steering = steering
        self._files = files

    def claim(self, start: Start, briefing: RunBriefing, victim: OccupiedSlot | None) -> None:
        ref = Ref.parse(start.entry.key)
        facts = self._tasks.facts(ref)
        if over_budget(facts.spent_usd, facts.settings):
            self._tasks.send(ref, Charged())  # spent under an earlier approval, which its entry did not know
            return
        task = self._tasks.get(ref) or fresh(facts)
        thread = self._specs.thread_for(start, task.thread)
        try:
            if not task.delivered:
                self._files.require_usable(ref)
            spec = self._specs.for_task(task, start, briefing, thread, facts.landing)
        except Refusal as unfit:
            self._backoffs.impose(Scope("project", ref.project), unfit.why, every_lane=True)
            return
        preempted = self._runs.live[victim.key] if victim else None
        claimed = Claimed(start.entry.since, spec.workspace, spec.branch, spec.base_branch, spec.base, thread)
        with self._db.transaction():
            run = self._runs.record(start, spec, activity_of(task))
            self._tasks.send(ref, claimed)
            self._files.announce_if_broken(ref)
            if preempted:
                self._runs.halt(preempted, Halt.PREEMPT)
        self._runs.launch(LiveRun(run, spec, self._completion.complete, self._on_event), after=preempted)
        self._steering.launched(ref)

    def rejoin(self) -> None:
        """Take up the Tasks' Runs that were live when the server died."""
        for run in self._db.find(Run, ended=None, turn=None):
            spec = RunSpec.model_validate(run.spec)
            self._runs.launch(LiveRun(run, spec, self._completion.complete, self._on_event), rejoin=True)
            self._steering.launched(run.ref)

    def _on_event(self, run: Run, event: RunEvent) -> None:
        if event.kind == "thread":
            self._tasks.send(run.ref, ThreadStarted(event.text))
        elif event.kind == "heard":
            self._steering.heard(run.ref, event.text)
