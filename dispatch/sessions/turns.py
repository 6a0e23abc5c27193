"""A session's Turns: queued, started, streamed and concluded."""

from typing import NamedTuple, cast

from dispatch.core import Changes
from dispatch.parts import Parts
from dispatch.queue.model import Entry, Lane, Start
from dispatch.refusal import Refusal
from dispatch.runner.spec import Outcome, RunEvent, RunSpec
from dispatch.runs.claims import environment_of
from dispatch.runs.lifecycle import KEEP_STOPPED_CHECKOUT
from dispatch.runs.live import Halt, LiveRun, new_run_id, run_of
from dispatch.scheduler.credentials import PARKING, agent_for
from dispatch.sessions.draft import read_draft, split_reply
from dispatch.sessions.prompts import Kind, followup_for, prompt_for
from dispatch.store.records import Run
from dispatch.store.sessions import Session, Stage
from dispatch.wording import headline

STREAMED_LENGTH = 100_000


class Streamed(NamedTuple):
    """A reply while it is being made."""

    said: str = ""
    saying: str = ""
    doing: str = ""


class Turns:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._core = parts.core
        self.changes = Changes()
        """Apart from the fleet's changes, since every word of a reply is one."""
        self.streamed: dict[str, Streamed] = {}
        parts.selector.start_turn = self._start

    def save(self, session: Session) -> None:
        session.updated = self._core.now()
        self._core.db.save(session)
        self.changes.touch()

    def queue(self, session: Session) -> None:
        session.stage = Stage.WAITING
        self.save(session)
        project = self._core.settings.project(session.project)
        self._parts.tasks.queue_turn(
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
                home=session.home,
                tags=frozenset(project.tags),
            )
        )

    def rejoin(self, run: Run) -> None:
        live = LiveRun(run, RunSpec.model_validate(run.order), self._conclude, self._watch)
        self._parts.runs.launch(live, rejoin=True)

    def _of(self, key: str) -> Session:
        [session] = self._core.db.find(Session, id=key.partition(" ")[2])
        return session

    def _start(self, start: Start) -> None:
        core, session = self._core, self._of(start.entry.key)
        self._parts.tasks.unqueue_turn(session.key)
        if (watched := core.frontier.projects().get(session.project)) is None:
            session.stage, session.error = Stage.IDLE, f"{session.project} is no longer watched"
            self.save(session)
            return
        project = core.settings.project(session.project)
        agent = agent_for(core.settings, start.credential, cast(Kind, session.kind))
        order = RunSpec(
            run=new_run_id(),
            kind="turn",
            workspace=f"session-{session.id}",
            project=session.project,
            project_id=watched.id,
            branch=session.base_branch,
            base_branch=session.base_branch,
            base=session.base,
            prompt=prompt_for(session),
            thread=session.thread
            if (session.home, session.harness) == (start.machine, agent.harness)
            else None,
            followup=followup_for(session),
            agent=agent,
            environment=environment_of(project),
            timeout=project.timeout,
            budget_usd=min(
                project.issue_budget_usd - session.spent_usd, self._parts.spend.left(session.project)
            ),
        )
        run = run_of(start, order, session.kind, core.now())
        session.stage, session.home, session.harness = Stage.REPLYING, start.machine, agent.harness
        with core.db.transaction():
            core.db.save(run)
            self._parts.checkouts.use(order.workspace, session.project, watched.id, start.machine)
            self.save(session)
        self._parts.runs.launch(LiveRun(run, order, self._conclude, self._watch))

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
        self._parts.checkouts.release(run.workspace, None, KEEP_STOPPED_CHECKOUT)
        session.thread, session.spent_usd = outcome.thread, session.spent_usd + run.cost_usd
        cut_off = failure.code in (*PARKING, "machine_lost") if failure else outcome.kind == "interrupted"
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
            session.draft = [issue.model_dump() for issue in read_draft(draft)]
    except Refusal as refusal:
        session.error = f"The agent's draft cannot be used ({refusal.message}). Ask it to write it again."
