"""What a person can do in a session. Who may see which session is for the caller to decide."""

from collections.abc import Collection

from dispatch.controls.base import Actor, Control, asking_github
from dispatch.controls.names import named
from dispatch.parts import Parts
from dispatch.refusal import Refusal
from dispatch.runs.live import Halt, new_run_id
from dispatch.sessions.confirming import Confirming
from dispatch.sessions.draft import read_draft
from dispatch.sessions.prompts import AIMS
from dispatch.sessions.turns import Streamed, Turns
from dispatch.store.records import Run
from dispatch.store.sessions import Session, Stage, latest_sessions
from dispatch.views.queue import row_of
from dispatch.wording import headline
from frontier.github import branches
from frontier.github.repository import ETagCache, Repository
from frontier.rules.markdown import legible, visible
from frontier.rules.refs import Ref
from frontier.wording import dollars

MESSAGE_LENGTH = 20_000
LISTED = 200
BUSY = {
    Stage.WAITING: "the agent has yet to reply; wait, or stop the Turn",
    Stage.REPLYING: "the agent is still replying; wait, or stop the Turn",
    Stage.CONFIRMING: "its draft is confirmed; begin a new session",
    Stage.CONFIRMED: "its draft is confirmed; begin a new session",
}


class Sessions(Control):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._turns = Turns(parts)
        self._confirming = Confirming(parts.core, self._turns)
        self.changes = self._turns.changes

    def start(self) -> None:
        """Take up whatever a restart interrupted."""
        db = self._core.db
        for run in db.find(Run, ended=None, number=0):
            self._turns.rejoin(run)
        for session in db.find(Session, stage=Stage.WAITING):
            self._turns.queue(session)
        for session in db.find(Session, stage=Stage.CONFIRMING):
            self._confirming.poke(session.id)

    def latest(self, projects: Collection[str] | None) -> list[Session]:
        return latest_sessions(self._core.db, projects, LISTED)

    def get(self, name: str) -> Session:
        if session := self._core.db.first(Session, id=name):
            return session
        raise Refusal("unknown_session", f"there is no session {name[:40]!r}")

    def streamed(self, session: Session) -> Streamed:
        return self._turns.streamed.get(session.key, Streamed())

    def why_waiting(self, session: Session) -> str | None:
        row = row_of(self._parts, session.key)
        return row["why"] if row else None

    async def begin(self, kind: str, project: str, text: str, by: Actor, issue: int | None = None) -> Session:
        """Ticketing needs the `issue` to split, and no text."""
        kind, project = named("kind", kind, AIMS), self._project(project).name
        session = Session(id=new_run_id(), project=project, kind=kind, owner=by.name, title=headline(text))
        if kind == "ticketing":
            if issue is None:
                raise Refusal("needs_issue", "Ticketing splits an Issue; say which")
            ref = Ref(project, issue)
            await self._open_issue_status(ref)
            with asking_github(ref):
                brief = await self._core.frontier.check(ref, lambda _: False)
            session.parent, session.title = issue, brief.title
            session.subject = f"{ref}\n\n# {legible(brief.title)}\n\n{visible(brief.body)}"
            text = text.strip() or f"Split #{issue}."
        self._ask(session, _message(text), await self._base(project))
        return session

    async def say(self, name: str, text: str) -> None:
        message = _message(text)
        base = await self._base(self._idle(name).project)
        self._ask(self._idle(name), message, base)

    async def stop(self, name: str) -> None:
        """End the Turn, whether it waits or runs."""
        session = self.get(name)
        if live := self._parts.runs.live.get(session.key):
            self._parts.runs.halt(live, Halt.ABORT, "the person stopped it")
            await live.ended()
        elif session.stage == Stage.WAITING:
            self._parts.tasks.unqueue_turn(session.key)
            session.stage = Stage.IDLE
            self._turns.save(session)
            self._core.rearm()

    def edit(self, name: str, draft: object) -> None:
        session = self._idle(name)
        session.draft, session.error = [issue.model_dump() for issue in read_draft(draft)], ""
        self._turns.save(session)

    async def confirm(self, name: str, draft: object, by: Actor, *, approve: bool) -> None:
        """Confirming again, as a double click does, changes nothing."""
        if self.get(name).stage not in (Stage.CONFIRMING, Stage.CONFIRMED):
            self.edit(name, draft)
            session = self.get(name)
            session.stage, session.approver = Stage.CONFIRMING, by.login if approve else None
            self._turns.save(session)
            self._confirming.poke(name)

    async def delete(self, name: str) -> None:
        """Its cost still counts."""
        await self.stop(name)
        if (session := self.get(name)).stage == Stage.CONFIRMING and not session.error:
            raise Refusal("session_busy", "its Issues are being made; wait a moment")
        with self._core.db.transaction():
            for run in self._core.db.find(Run, project=session.project, number=0, turn=session.key):
                self._parts.runs.forget(run)
            self._parts.checkouts.release(f"session-{name}", None, 0)
            self._core.db.delete(Session, id=name)
        self.changes.touch()

    def _idle(self, name: str) -> Session:
        if (session := self.get(name)).stage != Stage.IDLE:
            raise Refusal("session_busy", BUSY[Stage(session.stage)])
        return session

    async def _base(self, name: str) -> tuple[str, str]:
        frontier, branch = self._core.frontier, self._project(name).default_branch
        with asking_github(name):
            tip = await frontier.guarded(
                name, branches.tip(Repository(frontier.github, ETagCache(), name), branch)
            )
        if tip is None:
            raise Refusal("empty_repository", f"{name} has no commit for the agent to read; push one")
        return branch, tip

    def _ask(self, session: Session, message: str, base: tuple[str, str]) -> None:
        budget = self._core.settings.project(session.project).issue_budget_usd
        if session.spent_usd >= budget:
            raise Refusal(
                "issue_budget", f"this session has spent its {dollars(budget)}; raise issue_budget_usd"
            )
        session.base_branch, session.base = base
        session.messages = [*session.messages, {"role": "person", "text": message}]
        session.since, session.error = self._core.now(), ""
        self._turns.queue(session)


def _message(text: str) -> str:
    message = "\n".join(text.strip().splitlines())
    if not 0 < len(message) <= MESSAGE_LENGTH:
        raise Refusal(
            "bad_text", f"a message has 1 to {MESSAGE_LENGTH:,} characters, and this has {len(message):,}"
        )
    return message
