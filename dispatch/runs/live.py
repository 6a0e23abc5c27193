"""Runs in flight, whether for an Issue or a Turn: their slots, events, cost and ending."""

import asyncio
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial

import structlog

from dispatch.core import Core
from dispatch.queue.model import Lane, OccupiedSlot, Slot, Start
from dispatch.runner.failure import INTERRUPTED, failed
from dispatch.runner.git import GitError
from dispatch.runner.git.mirror import run_ref
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.origin import remote_of
from dispatch.runs.transcripts import Transcripts
from dispatch.scheduler.credentials import PARKING, Credentials
from dispatch.scheduler.spend import Spend
from dispatch.store.records import Run
from frontier.background import first_of
from frontier.github.errors import GitHubError
from frontier.rules.levels import Level

log = structlog.get_logger()


class Halt(StrEnum):
    """Why a Run is told to stop. A later one in this list replaces an earlier one."""

    BREAKER = "breaker"
    BUDGET = "budget"
    SHUTDOWN = "shutdown"
    PREEMPT = "preempt"
    PAUSE = "pause"
    ABORT = "abort"


@dataclass
class LiveRun:
    run: Run
    order: RunSpec
    conclude: Callable[[Run, Outcome], None]
    """Called in the transaction that ends the Run."""
    watch: Callable[[Run, RunEvent], None]
    fingerprint: str = ""
    thread: str | None = None
    handed_over: bool = False
    """Its Machine has the RunSpec."""
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] = field(init=False)

    async def ended(self) -> None:
        await asyncio.wait([self.task])


def new_run_id() -> str:
    """Random, so that refs and folders named after it stay apart even when the store is new."""
    return uuid.uuid4().hex[:12]


def run_of(start: Start, order: RunSpec, activity: str, now: float) -> Run:
    entry = start.entry
    return Run(
        id=order.run,
        project=entry.project,
        project_id=order.project_id,
        number=entry.number,
        turn=entry.key if entry.lane is Lane.INTERACTIVE else None,
        activity=activity,
        workspace=order.workspace,
        lane=entry.lane,
        level=start.level,
        slot=start.slot,
        flock=entry.flock,
        machine=start.machine,
        credential=start.credential,
        model=order.agent.model if order.agent else None,
        effort=order.agent.effort if order.agent else None,
        waited=max(now - entry.since, 0),
        started=now,
        order=order.model_dump(mode="json"),
        base_branch=order.base_branch,
        base=order.base,
    )


class Runs:
    def __init__(self, core: Core, credentials: Credentials, spend: Spend) -> None:
        self._core = core
        self._credentials = credentials
        self._spend = spend
        self.transcripts = Transcripts(core.settings.server.data_dir / "transcripts")
        self.live: dict[str, LiveRun] = {}

    def launch(self, live: LiveRun, *, after: LiveRun | None = None, rejoin: bool = False) -> None:
        """Execute a Run that is in the store, once the Run whose slot it takes has ended."""
        live.fingerprint = self._credentials.fingerprint(live.run.credential)
        live.thread, live.handed_over = live.order.thread, rejoin
        if live.run.halt:
            live.stop.set()
        self.live[live.run.key] = live
        self._spend.count(live.run)
        live.task = self._core.background.spawn(self._see_through(live, after), f"run {live.run.key}")

    def halt(self, live: LiveRun, why: Halt, message: str = "") -> None:
        run, order = live.run, list(Halt)
        if run.halt is None or order.index(why) > order.index(Halt(run.halt)):
            run.halt, run.message = why, message
            self._core.db.save(run)
        live.stop.set()
        self._core.changes.touch()

    def is_in_reach(self, live: LiveRun) -> bool:
        machine = self._core.machines.get(live.run.machine)
        return machine is not None and machine.connected

    async def has_ended(self, live: LiveRun) -> bool:
        """Waits for a halted Run, but no longer than its Machine can be reached."""
        changes = self._core.changes
        while self.live.get(live.run.key) is live:
            if not self.is_in_reach(live):
                return False
            await changes.after(changes.version)
        await live.ended()
        return True

    def describe(self, live: LiveRun) -> str:
        run = live.run
        away = "" if self.is_in_reach(live) else ", which is not connected"
        halted = f"; told to stop: {run.message or run.halt}" if run.halt else ""
        return f"{'now: ' if run.slot == Slot.NOW else ''}{run.activity} on {run.machine}{away}{halted}"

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

    def forget(self, run: Run) -> None:
        """Delete a concluded Run's transcript. Its row stays, and with it its cost."""
        self.transcripts.delete(run.id)
        if run.head:  # by now it is on a branch or a rescue ref
            dropping = self._core.mirrors.of(run.project_id).drop(run_ref(run.id))
            self._core.background.spawn(dropping, f"forget {run.id}")
        run.deleted = True
        self._core.db.save(run)

    def rename(self, old: str, new: str) -> None:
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
            outcome = failed("network", self._core.secrets.scrub(f"the code could not be fetched: {error}"))
        except Exception as error:
            log.exception("run crashed", task=run.key, run=run.id)
            outcome = failed("internal_error", f"Hostler failed with {type(error).__name__}; see its log")
        self._end(live, outcome)

    async def _execute(self, live: LiveRun) -> Outcome:
        machine, report = self._core.machines.get(live.run.machine), partial(self._report, live)
        if machine is None:
            return failed("machine_lost", f"machine {live.run.machine} is gone")
        if live.handed_over:
            return await machine.rejoin(live.order, report, live.stop)
        fetching, _ = await first_of(self._fetch(live), live.stop.wait())
        if live.stop.is_set():
            return INTERRUPTED
        fetching.result()
        live.handed_over = True
        return await machine.execute(live.order, report, live.stop)

    async def _fetch(self, live: LiveRun) -> None:
        order, frontier = live.order, self._core.frontier
        await self._core.mirrors.of(order.project_id).ensure(
            partial(remote_of, frontier, live.run.project), *order.commits
        )
        live.order = order.model_copy(update={"author": (await frontier.github.app()).author})

    def _report(self, live: LiveRun, event: RunEvent) -> None:
        run = live.run
        if event.kind == "tool" or event.cost_usd > run.cost_usd:
            self._credentials.served(run.credential, run.started)
        if event.kind == "thread":
            live.thread = event.text
            self._core.rearm()  # it can be preempted from now on
        elif event.kind == "cost":
            self._charge(run, event.cost_usd)
        elif event.kind != "delta":
            self.transcripts.append(run.id, event)
        live.watch(run, event)

    def _charge(self, run: Run, cost_usd: float) -> None:
        run.cost_usd = cost_usd
        self._core.db.save(run)
        self._spend.count(run)
        self._core.changes.touch()
        for live in self.live.values():
            if why := self._spend.hold(None) or self._spend.hold(live.run.project):
                self.halt(live, Halt.BUDGET, why.text)

    def _end(self, live: LiveRun, outcome: Outcome) -> None:
        run, failure = live.run, outcome.failure
        run.ended, run.order, run.outcome, run.head = self._core.now(), None, outcome.kind, outcome.head
        run.cost_usd = outcome.cost_usd or run.cost_usd
        if failure:
            run.code, run.message = failure.code, run.message if run.halt == Halt.ABORT else failure.message
        del self.live[run.key]
        with self._core.db.transaction():
            self._core.db.save(run)
            self._spend.count(run)
            if failure and failure.code in PARKING:
                self._credentials.park(run.credential, failure, live.fingerprint, run.started)
            elif outcome.kind in ("done", "question"):
                self._credentials.served(run.credential, run.started)
            live.conclude(run, outcome.model_copy(update={"thread": outcome.thread or live.thread}))
        ending = f"{outcome.kind}: {run.message or run.halt}" if run.message or run.halt else outcome.kind
        self.transcripts.append(run.id, RunEvent(kind="step", text=f"Run ended, {ending}"))
        log.info(
            "run ended", task=run.key, run=run.id, outcome=outcome.kind, code=run.code, cost_usd=run.cost_usd
        )
        self._core.rearm()
