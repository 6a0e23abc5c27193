"""What a person can do in a session. Who may see which session is for the caller to decide."""

from collections.abc import Callable, Collection

from dispatch.controls.base import Actor, IssueLookup, asking_github
from dispatch.refusal import Refusal
from dispatch.runs.housekeeping import Housekeeping
from dispatch.runs.live import LiveRuns
from dispatch.runs.specs import missing_base, new_run_id
from dispatch.scheduler.waiting import WaitingWork
from dispatch.sessions.confirming import Confirming
from dispatch.sessions.draft import MOST_ISSUES, DraftIssue, as_text, outermost_plans, read_rows
from dispatch.sessions.prompts import AIMS
from dispatch.sessions.revisions import DraftEdit, apply_edit, is_stored
from dispatch.sessions.turns import Streamed, Turns
from dispatch.settings import Settings
from dispatch.store.database import Database
from dispatch.store.records import Run
from dispatch.store.sessions import Session, Stage, latest_sessions
from dispatch.task.model import Halt
from dispatch.views.names import named
from dispatch.views.queue import QueueViews
from dispatch.views.visibility import EVERYTHING, Visibility
from dispatch.wording import headline
from frontier.clock import Clock
from frontier.github import branches
from frontier.github.repository import ETagCache, Repository
from frontier.rules.markdown import legible, visible
from frontier.rules.refs import Ref
from frontier.service import Frontier
from frontier.wording import dollars

__all__ = [
    "FINAL",
    "MOST_ISSUES",
    "DraftEdit",
    "DraftIssue",
    "Session",
    "SessionControls",
    "Stage",
    "as_text",
    "has_plan",
    "read_rows",
]

MESSAGE_LENGTH = 20_000
LISTED = 200
FINAL = (Stage.CONFIRMING, Stage.STOPPED, Stage.CONFIRMED)
BUSY = {
    Stage.WAITING: "the agent has yet to reply; wait, or stop the Turn",
    Stage.REPLYING: "the agent is still replying; wait, or stop the Turn",
    **dict.fromkeys(FINAL, "the draft has already been confirmed; begin a new session"),
}


class SessionControls:
    def __init__(
        self,
        lookup: IssueLookup,
        turns: Turns,
        confirming: Confirming,
        runs: LiveRuns,
        waiting: WaitingWork,
        housekeeping: Housekeeping,
        queue_views: QueueViews,
        frontier: Frontier,
        db: Database,
        settings: Callable[[], Settings],
        clock: Clock,
    ) -> None:
        self._lookup = lookup
        self._turns = turns
        self._confirming = confirming
        self._runs = runs
        self._waiting = waiting
        self._housekeeping = housekeeping
        self._queue_views = queue_views
        self._frontier = frontier
        self._db = db
        self._settings = settings
        self._clock = clock
        self.changes = turns.changes

    def start(self) -> None:
        """Take up whatever a restart interrupted."""
        db = self._db
        for run in db.find(Run, ended=None, number=0):
            self._turns.rejoin(run)
        for session in db.find(Session, stage=Stage.WAITING):
            self._turns.queue(session)
        for session in db.find(Session, stage=Stage.CONFIRMING):
            self._confirming.poke(session.id)

    def latest(self, projects: Collection[str] | None) -> list[Session]:
        return latest_sessions(self._db, projects, LISTED)

    def find(self, name: str) -> Session | None:
        return self._db.first(Session, id=name)

    def get(self, name: str) -> Session:
        if session := self.find(name):
            return session
        raise Refusal("unknown_session", f"there is no session {name[:40]!r}")

    def streamed(self, session: Session) -> Streamed:
        return self._turns.streamed.get(session.key, Streamed())

    def why_waiting(self, session: Session, visibility: Visibility = EVERYTHING) -> str | None:
        row = self._queue_views.row(session.key, visibility)
        return row["why"] if row else None

    async def begin(self, kind: str, project: str, text: str, by: Actor, issue: int | None = None) -> Session:
        """Ticketing needs the `issue` to split, and no text."""
        kind, project = named("kind", kind, AIMS), self._lookup.project(project).name
        session = Session(id=new_run_id(), project=project, kind=kind, owner=by.name, title=headline(text))
        if kind == "ticketing":
            if issue is None:
                raise Refusal("needs_issue", "Ticketing splits an Issue; say which")
            ref = Ref(project, issue)
            await self._lookup.open_issue(ref)
            with asking_github(ref):
                brief = await self._frontier.check(ref, lambda _: False)
            session.parent, session.title = issue, brief.title
            session.subject = f"{ref}\n\n# {legible(brief.title)}\n\n{visible(brief.body)}"
            text = text.strip() or f"Split #{issue}."
        self._ask(session, _message(text), await self._base(project))
        return session

    async def say(self, name: str, text: str, edit: DraftEdit | None = None) -> int:
        """The agent answers the draft with `edit` made. Returns the draft's revision."""
        message = _message(text)
        base = await self._base(self._idle(name).project)
        session = self._idle(name)
        if edit:
            apply_edit(session, edit)
        self._ask(session, message, base)
        return session.revision

    async def stop(self, name: str) -> None:
        """End the Turn, whether it waits or runs."""
        session = self.get(name)
        if live := self._runs.live.get(session.key):
            self._runs.halt(live, Halt.ABORT, "the person stopped it")
            await live.ended()
        elif session.stage == Stage.WAITING:
            self._waiting.unqueue_turn(session.key)
            session.stage = Stage.IDLE
            self._turns.save(session)

    def edit(self, name: str, edit: DraftEdit) -> int:
        """Returns the draft's revision."""
        session = self._idle(name)
        apply_edit(session, edit)
        session.error = ""
        self._turns.save(session)
        return session.revision

    def confirm(
        self, name: str, edit: DraftEdit | None, by: Actor, *, approve: bool, together: bool = False
    ) -> None:
        """`together` approves too. Confirming the same again, as a double click does, changes nothing."""
        session, approve = self.get(name), approve or together
        asks_the_same = (approve, together) == (session.approver is not None, session.together)
        if session.stage in FINAL and asks_the_same and (not edit or is_stored(session, edit.issues)):
            return
        session = self._idle(name)
        if edit:
            apply_edit(session, edit)
        if not session.draft:
            raise Refusal("bad_draft", "there is no draft to confirm yet")
        if together and not has_plan(session):
            raise Refusal("bad_draft", "only a plan can land together, and no Issue here is part of one")
        session.approver, session.together = by.login if approve else None, together
        self._make_issues(session)

    def retry(self, name: str, *, without_parent: bool = False, apart: bool = False) -> None:
        """Goes on making the Issues after a stop. With `apart`, each lands on its own after all."""
        if (session := self.get(name)).stage == Stage.STOPPED:
            session.parent = None if without_parent else session.parent
            session.together = session.together and not apart and has_plan(session)
            self._make_issues(session)

    async def delete(self, name: str) -> None:
        """Its cost still counts."""
        await self.stop(name)
        if (session := self.get(name)).stage == Stage.CONFIRMING and not session.error:
            raise Refusal("session_busy", "its Issues are being made; wait a moment")
        with self._db.transaction():
            self._housekeeping.delete(self._db.find(Run, project=session.project, number=0, turn=session.key))
            self._db.delete(Session, id=name)
        self.changes.touch()

    def _make_issues(self, session: Session) -> None:
        session.stage, session.error = Stage.CONFIRMING, ""
        self._turns.save(session)
        self._confirming.poke(session.id)

    def _idle(self, name: str) -> Session:
        if (session := self.get(name)).stage != Stage.IDLE:
            raise Refusal("session_busy", BUSY[Stage(session.stage)])
        return session

    async def _base(self, name: str) -> tuple[str, str]:
        frontier, settings = self._frontier, self._settings().project(name)
        branch = settings.base_or(self._lookup.project(name).default_branch)
        with asking_github(name):
            tip = await frontier.guarded(
                name, branches.tip(Repository(frontier.github, ETagCache(), name), branch)
            )
        if tip is None and settings.base:
            raise missing_base(branch)
        if tip is None:
            raise Refusal("empty_repository", f"{name} has no commit for the agent to read; push one")
        return branch, tip

    def _ask(self, session: Session, message: str, base: tuple[str, str]) -> None:
        budget = self._settings().project(session.project).issue_budget_usd
        if session.spent_usd >= budget:
            raise Refusal(
                "issue_budget", f"this session has spent its {dollars(budget)}; raise issue_budget_usd"
            )
        session.base_branch, session.base = base
        session.messages = [*session.messages, {"role": "person", "text": message}]
        session.since, session.error = self._clock.now(), ""
        self._turns.queue(session)


def has_plan(session: Session) -> bool:
    return bool(session.parent or outermost_plans(session.draft))


def _message(text: str) -> str:
    message = "\n".join(text.strip().splitlines())
    if not message:
        raise Refusal("bad_text", "write a message first")
    if len(message) > MESSAGE_LENGTH:
        raise Refusal(
            "bad_text", f"a message has at most {MESSAGE_LENGTH:,} characters, and this has {len(message):,}"
        )
    return message
