"""Carries out what follows a Run on an Issue."""

from dispatch.core import Core
from dispatch.landing.model import Work
from dispatch.queue.model import Lane
from dispatch.queue.moves import first_among_low
from dispatch.runner.spec import Outcome
from dispatch.runs import notes
from dispatch.runs.entries import budget_veto
from dispatch.runs.lifecycle import Lifecycle
from dispatch.runs.live import Halt, Runs
from dispatch.runs.tasks import Tasks
from dispatch.runs.verdict import Next, Verdict, judge
from dispatch.scheduler.breaker import Trip
from dispatch.scheduler.faults import Faults
from dispatch.scheduler.notify import notify
from dispatch.store.queries import runs_of
from dispatch.store.records import Phase, Run, Task
from frontier.rules.issue_status import Why
from frontier.wording import counted

FAILURE_LENGTH = 6000
FAILED = "\n\nThe last attempt failed. Find out why, and finish the task. The failure:\n"


class RunCompletion:
    def __init__(self, core: Core, tasks: Tasks, runs: Runs, lifecycle: Lifecycle, faults: Faults) -> None:
        self._core = core
        self._tasks = tasks
        self._runs = runs
        self._lifecycle = lifecycle
        self._faults = faults

    def conclude(self, run: Run, outcome: Outcome) -> None:
        task = self._tasks.ensure(run.ref)
        task.spent_usd += run.cost_usd
        task.thread = outcome.thread
        task.head = outcome.head or (task.head if outcome.kind != "done" or task.delivered else None)
        if outcome.kind in ("done", "question"):
            task.followup, task.merge = "", []
            self._faults.succeeded(run)
        verdict = judge(
            outcome,
            Halt(run.halt) if run.halt else None,
            run.message,
            has_work=task.head is not None,
            over_budget=budget_veto(task, self._core.settings.project(task.project)),
        )
        match verdict.next:
            case Next.DELIVER:
                self._deliver(task, run, outcome)
            case Next.REPORT:
                self._report(task, outcome)
            case Next.ASK:
                task.since = self._core.now()
                self._lifecycle.move(task, Phase.ASKING, Why("question", "the agent asked a question"))
                self._lifecycle.announce(task, notes.question(task, outcome.text))
                notify(self._core, f"{task.ref} needs a person: the agent asked a question")
            case Next.PAUSE:
                self._lifecycle.move(task, Phase.PAUSED, verdict.why)
            case Next.STOP:
                self._lifecycle.stop(task, verdict.why, run.message, outcome.refused_hosts)
            case Next.RESUME | Next.RETRY:
                self._go_on(task, run, outcome, verdict)

    def _deliver(self, task: Task, run: Run, outcome: Outcome) -> None:
        history = [each for each in runs_of(self._core.db, task.ref) if each.workspace == task.workspace]
        work = Work(
            head=task.head or "",
            title=outcome.title or task.title,
            text=outcome.text,
            base_branch=run.base_branch,
            base_sha=task.base or run.base,
            approver=task.approver,
            verified=outcome.verified,
            verify_command=self._core.settings.project(task.project).verify,
            attempts=task.attempts + 1,
            model=run.model,
            cost_usd=task.spent_usd,
            seconds=sum((each.ended or each.started) - each.started for each in history),
            refused_hosts=outcome.refused_hosts,
        )
        task.place = None
        self._lifecycle.move(task, Phase.LANDING)
        self._lifecycle.landings.deliver(task.ref, work)

    def _report(self, task: Task, outcome: Outcome) -> None:
        why = Why("report", "the agent changed nothing" + ", and left a report" * bool(outcome.text.strip()))
        if task.job:
            self._lifecycle.move(task, Phase.CLOSING, why)
        else:
            self._lifecycle.conclude(task, Phase.STOPPED, why)
            notify(self._core, f"{task.ref} needs a person: {why.text}")
        hosts = notes.hosts(self._core.settings.project(task.project).hosts, outcome.refused_hosts)
        self._lifecycle.announce(task, notes.report(task, outcome.text, hosts))

    def _go_on(self, task: Task, run: Run, outcome: Outcome, verdict: Verdict) -> None:
        if failure := outcome.failure:
            charged = verdict.charged and not self._faults.is_known(run, failure.code)
            task.attempts += charged
            if trip := self._faults.failed(run, failure, charged=charged):
                self._trip(trip, task)
            if verdict.charged:
                # The last failure replaces an earlier one, and what was pending before both stays.
                pending = task.followup.partition(FAILED)[0]
                task.followup = f"{pending}{FAILED}{failure.message[-FAILURE_LENGTH:]}"
            if task.attempts >= self._core.settings.project(task.project).max_attempts and charged:
                attempts = counted(task.attempts, "attempt")
                why = Why(failure.code, f"{attempts} failed; the last: {verdict.why.text}")
                self._lifecycle.stop(task, why, failure.message, outcome.refused_hosts)
                return
        task.claimed = verdict.next is Next.RESUME or task.delivered
        task.resuming = verdict.next is Next.RESUME and verdict.why.code not in ("stranded", "machine_lost")
        task.not_before = self._core.now() + verdict.delay if verdict.delay else 0
        task.tied = run.halt == Halt.PREEMPT
        self._lifecycle.move(task, Phase.WAITING, verdict.why)
        if task.tied and (entry := self._tasks.queue.get(str(task.ref))):
            task.place = first_among_low(self._tasks.queue, self._core.now(), entry).place
            self._tasks.save(task)

    def _trip(self, trip: Trip, ending: Task) -> None:
        for ref in trip.refunds:
            if ref == ending.ref:
                ending.attempts -= 1
            elif (task := self._tasks.get(ref)) and task.attempts:
                task.attempts -= 1
                self._lifecycle.move(task, Phase(task.phase), Why(task.note_code, task.note))
        for live in self._runs.live.values():
            if live.run.lane == Lane.FLEET and not live.handed_over:
                self._runs.halt(live, Halt.BREAKER)
