"""A session's Turns: queued, started, streamed and concluded."""

from collections.abc import Callable
from typing import NamedTuple, cast

from dispatch.failures import FAILURES
from dispatch.queue.model import Entry, Lane, Start
from dispatch.refusal import Refusal
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.checkouts import Checkouts
from dispatch.runs.live import LiveRun, LiveRuns
from dispatch.runs.specs import RunSpecs, new_run_id
from dispatch.scheduler.waiting import WaitingWork
from dispatch.sessions.draft import read_draft, split_reply
from dispatch.sessions.prompts import Kind, followup_for, prompt_for
from dispatch.sessions.revisions import revise
from dispatch.settings import Settings
from dispatch.signals import Changes
from dispatch.store.database import Database
from dispatch.store.records import Run
from dispatch.store.sessions import Session, Stage
from dispatch.task.model import Halt, Thread
from dispatch.task.moves import KEEP_STOPPED_CHECKOUT
from dispatch.wording import headline
from frontier.clock import Clock
from frontier.service import Frontier

STREAMED_LENGTH = 100_000


class Streamed(NamedTuple):
    """A reply while it is being made."""

    said: str = ""
    saying: str = ""
    doing: str = ""


class Turns:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        settings: Callable[[], Settings],
        clock: Clock,
        waiting: WaitingWork,
        runs: LiveRuns,
        specs: RunSpecs,
        checkouts: Checkouts,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._settings = settings
        self._clock = clock
        self._waiting = waiting
        self._runs = runs
        self._specs = specs
        self._checkouts = checkouts
        self.changes = Changes()
        """Apart from the fleet's changes, since every word of a reply is one."""
        self.streamed: dict[str, Streamed] = {}

    def save(self, session: Session) -> None:
        session.updated = self._clock.now()
        self._db.save(session)
        self.changes.touch()

    def queue(self, session: Session) -> None:
        session.stage = Stage.WAITING
        self.save(session)
        project = self._settings().project(session.project)
        self._waiting.queue_turn(
            Entry(
                key=session.key,
                project=session.project,
                lane=Lane.INTERACTIVE,
                source=session.kind,
                since=session.since,
                credential=project.credential,
                paced=False,
                flock=project.flock,
                machine=project.machine,
                thread_machine=session.home,
                tags=frozenset(project.tags),
            )
        )

    def rejoin(self, run: Run) -> None:
        live = LiveRun(run, RunSpec.model_validate(run.spec), self._conclude, self._watch)
        self._runs.launch(live, rejoin=True)

    def _of(self, key: str) -> Session:
        [session] = self._db.find(Session, id=key.partition(" ")[2])
        return session

    def start(self, start: Start) -> None:
        session = self._of(start.entry.key)
        self._waiting.unqueue_turn(session.key)
        if session.project not in self._frontier.projects():
            session.stage, session.error = Stage.IDLE, f"{session.project} is no longer watched"
            self.save(session)
            return
        earlier = Thread(session.thread, session.harness or "", session.home or "")
        thread = self._specs.thread_for(start, earlier)
        spec = self._specs.build(
            start,
            cast(Kind, session.kind),
            session.spent_usd,
            run=new_run_id(),
            kind="turn",
            workspace=f"session-{session.id}",
            branch=session.base_branch,
            base_branch=session.base_branch,
            base=session.base,
            prompt=prompt_for(session),
            thread=thread.id,
            followup=followup_for(session),
        )
        session.stage, session.home, session.harness = Stage.REPLYING, thread.machine, thread.harness
        with self._db.transaction():
            run = self._runs.record(start, spec, session.kind)
            self.save(session)
        self._runs.launch(LiveRun(run, spec, self._conclude, self._watch))

    def _watch(self, run: Run, event: RunEvent) -> None:
        was = self.streamed.get(run.key, Streamed())
        if event.kind == "delta":
            self.streamed[run.key] = was._replace(
                saying=(was.saying + event.text)[-STREAMED_LENGTH:], doing=""
            )
        elif event.kind == "text":
            self.streamed[run.key] = Streamed(f"{was.said}{event.text}\n\n"[-STREAMED_LENGTH:])
        elif event.kind in ("tool", "step"):
            self.streamed[run.key] = was._replace(doing=headline(event.text))
        self.changes.touch()

    def _conclude(self, run: Run, outcome: Outcome) -> None:
        session, failure = self._of(run.key), outcome.failure
        self.streamed.pop(run.key, None)
        self._checkouts.release(run.workspace, None, KEEP_STOPPED_CHECKOUT)
        session.thread, session.spent_usd = outcome.thread, session.spent_usd + run.cost_usd
        cut_off = outcome.kind == "interrupted" or (
            failure and (FAILURES[failure.code].parks or failure.code == "machine_lost")
        )
        if cut_off and run.halt != Halt.ABORT:
            self.queue(session)
            return
        session.stage = Stage.IDLE
        if failure:
            session.error = (
                f"The agent could not reply: {headline(failure.message)}. Send a message to try again."
            )
        elif outcome.kind != "interrupted":
            _hear(session, outcome.text)
        self.save(session)


def _hear(session: Session, reply: str) -> None:
    said, draft = split_reply(reply)
    session.messages = [*session.messages, {"role": "agent", "text": said or "Here is a draft."}]
    try:
        if draft:
            revise(session, read_draft(draft))
    except Refusal as refusal:
        session.error = f"The agent's draft cannot be used ({refusal.message}). Ask it to write it again."
