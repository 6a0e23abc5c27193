"""Runs in flight, whether for a Task or a Turn: their slots, events, cost and ending."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import structlog

from dispatch.origin import remote_of
from dispatch.queue.model import Lane, OccupiedSlot, Slot, Start
from dispatch.runner.failure import INTERRUPTED, failed
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import GitMirrors
from dispatch.runner.inbox import Inbox
from dispatch.runner.machine import Machine
from dispatch.runner.secrets import Secrets
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.preparing import Preparing, after_event
from dispatch.runs.transcripts import Transcripts
from dispatch.signals import Changes, PassTrigger
from dispatch.store.database import Database
from dispatch.store.queries import last_ended
from dispatch.store.records import Run
from dispatch.task.model import Halt
from frontier.background import Background, first_of
from frontier.github.errors import GitHubError
from frontier.rules.levels import Level
from frontier.rules.refs import Ref
from frontier.service import Frontier

log = structlog.get_logger()


@dataclass
class LiveRun:
    run: Run
    spec: RunSpec
    on_end: Callable[[Run, Outcome], None]
    """Called in the transaction that ends the Run."""
    on_event: Callable[[Run, RunEvent], None]
    thread: str | None = None
    preparing: Preparing | None = None
    handed_over: bool = False
    """Its Machine has the RunSpec."""
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    inbox: Inbox = field(default_factory=Inbox)
    """Messages for its agent. It is not stored: after a restart, put those that are unheard again."""
    task: asyncio.Task[None] = field(init=False)

    async def ended(self) -> None:
        await asyncio.wait([self.task])


class RunObserver(Protocol):
    """Follows every Run, to keep the budgets and the Credentials."""

    def started(self, run: Run) -> None: ...

    def progressed(self, run: Run) -> None:
        """The model has answered, and the Run's cost may have grown."""

    def ended(self, run: Run, outcome: Outcome) -> None:
        """Called in the transaction that ends the Run, before its `on_end`."""


class LiveRuns:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        mirrors: GitMirrors,
        machines: Mapping[str, Machine],
        checkouts: Checkouts,
        transcripts: Transcripts,
        secrets: Secrets,
        background: Background,
        trigger: PassTrigger,
        changes: Changes,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._mirrors = mirrors
        self._machines = machines
        self._checkouts = checkouts
        self.transcripts = transcripts
        self._secrets = secrets
        self._background = background
        self._trigger = trigger
        self._changes = changes
        self.live: dict[str, LiveRun] = {}
        self.observers: list[RunObserver] = []
        db.projects.listeners.append(self._rename)

    def record(self, start: Start, spec: RunSpec, activity: str) -> Run:
        """Store a new Run and its checkout. The store's unique index refuses an Issue's second live Run."""
        entry, now = start.entry, self._background.clock.now()
        is_turn = entry.lane is Lane.INTERACTIVE
        # Interrupted work keeps its age in the queue, but it was not waiting while it ran.
        interrupted = None if is_turn else last_ended(self._db, Ref(entry.project, entry.number))
        run = Run(
            id=spec.run,
            project=entry.project,
            number=entry.number,
            turn=entry.key if is_turn else None,
            activity=activity,
            workspace=spec.workspace,
            lane=entry.lane,
            level=start.level,
            slot=start.slot,
            flock=entry.flock,
            machine=start.machine,
            credential=start.credential,
            model=spec.agent.model if spec.agent else None,
            effort=spec.agent.effort if spec.agent else None,
            waited=max(now - max(entry.since, interrupted or 0), 0),
            started=now,
            spec=spec.model_dump(mode="json"),
            base_branch=spec.base_branch,
            base=spec.base,
        )
        with self._db.transaction():
            self._db.save(run)
            self._checkouts.use(spec.workspace, run.project, run.machine)
        return run

    def launch(self, live: LiveRun, *, after: LiveRun | None = None, rejoin: bool = False) -> None:
        """Execute a Run that is in the store, once the Run whose slot it takes has ended."""
        live.thread, live.handed_over = live.spec.thread, rejoin
        if live.run.halt:
            live.stop.set()
        self.live[live.run.key] = live
        for observer in self.observers:
            observer.started(live.run)
        live.task = self._background.spawn(self._see_through(live, after), f"run {live.run.key}")

    def halt(self, live: LiveRun, why: Halt, message: str = "") -> None:
        run, order = live.run, list(Halt)
        if run.halt is None or order.index(why) > order.index(Halt(run.halt)):
            run.halt, run.message = why, message
            self._db.save(run)
        (live.inbox.daily_budget_spent if why is Halt.BUDGET else live.stop).set()
        self._changes.touch()

    def halt_issue(self, ref: Ref, why: Halt, message: str) -> None:
        self.halt(self.live[str(ref)], why, message)

    def halt_of(self, ref: Ref) -> Halt | None:
        live = self.live.get(str(ref))
        return Halt(live.run.halt) if live and live.run.halt else None

    def is_in_reach(self, live: LiveRun) -> bool:
        machine = self._machines.get(live.run.machine)
        return machine is not None and machine.connected

    async def has_ended(self, live: LiveRun) -> bool:
        """Waits for a halted Run, but no longer than its Machine can be reached."""
        while self.live.get(live.run.key) is live:
            if not self.is_in_reach(live):
                return False
            await self._changes.after(self._changes.version)
        await live.ended()
        return True

    def describe(self, live: LiveRun) -> str:
        run = live.run
        away = "" if self.is_in_reach(live) else ", which is not connected"
        busy = f", {live.preparing.describe(self._background.clock.now())}" if live.preparing else ""
        halted = f"; told to stop: {run.message or run.halt}" if run.halt else ""
        return f"{'now: ' if run.slot == Slot.NOW else ''}{run.activity} on {run.machine}{away}{busy}{halted}"

    def in_slots(self) -> list[OccupiedSlot]:
        """A preempted Run has handed its slot on, so it is not among these while it winds down."""
        return [
            OccupiedSlot(
                key=key,
                project=run.project,
                machine=run.machine,
                flock=run.flock,
                lane=Lane(run.lane),
                level=Level(run.level),
                slot=Slot(run.slot),
                credential=run.credential,
                started=run.started,
                resumable=live.thread is not None and run.halt is None and run.turn is None,
            )
            for key, live in self.live.items()
            if (run := live.run).halt != Halt.PREEMPT
        ]

    def _rename(self, old: str, new: str) -> None:
        for key, live in list(self.live.items()):
            if live.run.project == old:
                del self.live[key]
                live.run.project = new
                self.live[live.run.key] = live

    async def _see_through(self, live: LiveRun, after: LiveRun | None) -> None:
        run = live.run
        log.info("run started", task=run.key, run=run.id, machine=run.machine, credential=run.credential)
        if after:
            await after.ended()
        try:
            outcome = await self._execute(live)
        except (GitError, GitHubError) as error:
            outcome = failed("fetch_failed", self._secrets.scrub(f"the code could not be fetched: {error}"))
        except Exception as error:
            log.exception("run crashed", task=run.key, run=run.id)
            outcome = failed("internal_error", f"Hostler failed with {type(error).__name__}; see its log")
        self._end(live, outcome)

    async def _execute(self, live: LiveRun) -> Outcome:
        machine, report = self._machines.get(live.run.machine), partial(self._report, live)
        if machine is None:
            return failed("machine_lost", f"machine {live.run.machine} is gone")
        if live.handed_over:
            return await machine.rejoin(live.spec, report, live.stop, live.inbox)
        fetching, _ = await first_of(self._fetch(live), live.stop.wait())
        if live.stop.is_set():
            return INTERRUPTED
        fetching.result()
        live.handed_over = True
        return await machine.execute(live.spec, report, live.stop, live.inbox)

    async def _fetch(self, live: LiveRun) -> None:
        spec, frontier = live.spec, self._frontier
        remote = partial(remote_of, frontier, live.run.project)
        await self._mirrors.of(spec.project_id).ensure(remote, *spec.commits)
        workflows = await frontier.github.may_write(live.run.project, "workflows")
        author = (await frontier.github.app()).author
        live.spec = spec.model_copy(update={"author": author, "may_push_workflows": workflows})

    def _report(self, live: LiveRun, event: RunEvent) -> None:
        run = live.run
        progressed = event.kind == "tool" or event.cost_usd > run.cost_usd
        if event.kind == "thread":
            live.thread = event.text
            self._trigger.now()  # it can be preempted from now on
        elif event.kind == "cost":
            run.cost_usd = event.cost_usd
            self._db.save(run)
            self._changes.touch()
        elif event.kind == "preparing":
            live.preparing = after_event(live.preparing, event, self._background.clock.now())
            self._changes.touch()
        elif event.kind not in ("delta", "heard"):
            self.transcripts.append(run.id, event)
        for observer in self.observers if progressed else ():
            observer.progressed(run)
        live.on_event(run, event)

    def _end(self, live: LiveRun, outcome: Outcome) -> None:
        run, failure = live.run, outcome.failure
        run.ended, run.spec = self._background.clock.now(), None
        run.outcome, run.head, run.cost_usd = outcome.kind, outcome.head, outcome.cost_usd or run.cost_usd
        if failure:
            run.code, run.message = failure.code, run.message if run.halt == Halt.ABORT else failure.message
        del self.live[run.key]
        with self._db.transaction():
            self._db.save(run)
            for observer in self.observers:
                observer.ended(run, outcome)
            live.on_end(run, outcome.model_copy(update={"thread": outcome.thread or live.thread}))
        ending = f"{outcome.kind}: {run.message or run.halt}" if run.message or run.halt else outcome.kind
        self.transcripts.append(run.id, RunEvent(kind="step", text=f"Run ended, {ending}"))
        log.info(
            "run ended", task=run.key, run=run.id, outcome=outcome.kind, code=run.code, cost_usd=run.cost_usd
        )
        self._trigger.now()
