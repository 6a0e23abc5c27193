"""Makes a confirmed draft into Issues. Every step can be repeated, so each Issue is made once."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from dispatch.sessions.draft import DraftIssue, outermost_plans, read_draft
from dispatch.sessions.turns import Turns
from dispatch.settings import Settings
from dispatch.store.database import Database
from dispatch.store.sessions import Session, Stage
from frontier.background import Background, Coalescer
from frontier.github.errors import GitHubError, Gone, Moved, NotFound, Unauthorized, Unavailable
from frontier.rules.refs import Ref
from frontier.service import Frontier

PASSING = (Unavailable, Unauthorized)
"""The failures that may end without anyone changing the Issues."""


class _SessionDeleted(Exception):
    pass


class Confirming:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        settings: Callable[[], Settings],
        secrets: Secrets,
        background: Background,
        turns: Turns,
        dispatch_together: Callable[[Ref, str], Awaitable[object]],
    ) -> None:
        """`dispatch_together` approves a plan and its descendants in the name of a login."""
        self._dispatch_together = dispatch_together
        self._db = db
        self._frontier = frontier
        self._settings = settings
        self._secrets = secrets
        self._background = background
        self._turns = turns
        self.poke = Coalescer(background, "confirm", self._confirm).poke

    async def _confirm(self, name: str) -> None:
        session = self._db.first(Session, id=name)
        if session and session.stage == Stage.CONFIRMING:
            with suppress(_SessionDeleted):
                session.stage, session.error = await self._attempt(session)
                self._save(session)

    async def _attempt(self, session: Session) -> tuple[Stage, str]:
        try:
            draft = read_draft(session.draft)
            await self._check_parent(session)
            await self._open(session, draft)
            await self._link(session, draft)
            # Approval comes last, so that nothing starts before its blockers are known.
            await self._approve_plans(session)
            await self._approve(session, draft)
        except PASSING as error:
            name = session.id
            self._background.later(("confirm", name), self._settings().fleet.sweep, lambda: self.poke(name))
            return (
                Stage.CONFIRMING,
                f"GitHub failed ({error}). Hostler keeps trying, and makes no Issue twice.",
            )
        except Refusal as refusal:
            return Stage.STOPPED, refusal.why.text
        return Stage.CONFIRMED, ""

    async def _check_parent(self, session: Session) -> None:
        if session.parent is None:
            return
        state = "has been deleted or moved"
        with self._step(session, f"read #{session.parent}"), suppress(NotFound, Gone, Moved):
            parent = Ref(session.project, session.parent)
            if (await self._frontier.read(parent)).open:
                return
            state = "is no longer open"
        raise Refusal("parent_gone", f"#{session.parent}, the Issue that this session splits, {state}.")

    async def _open(self, session: Session, draft: list[DraftIssue]) -> None:
        for place in range(len(session.issues), len(draft)):
            issue = draft[place]
            title, body = (self._secrets.scrub(text) for text in (issue.title, issue.body))
            labels = [self._settings().labels.decision] if issue.decision else []
            with self._step(session, f"open Issue {place + 1}"):
                key = f"session-{session.id}-{place}"
                ref = await self._frontier.open_issue(session.project, title, body, key, labels)
            session.issues = [*session.issues, ref.number]
            self._save(session)

    async def _link(self, session: Session, draft: list[DraftIssue]) -> None:
        refs = dict(enumerate((Ref(session.project, number) for number in session.issues), 1))
        split = Ref(session.project, session.parent) if session.parent else None
        for ref, issue in zip(refs.values(), draft, strict=True):
            if parent := refs[issue.parent] if issue.parent else split:
                with self._step(session, f"make #{ref.number} part of #{parent.number}"):
                    await self._frontier.link(ref, parent=parent)
            for blocker in (refs[place] for place in issue.blocked_by):
                with self._step(session, f"make #{ref.number} wait for #{blocker.number}"):
                    await self._frontier.link(ref, blocked_by=blocker)

    async def _approve_plans(self, session: Session) -> None:
        if not session.together or session.approver is None:
            return
        drafted = [session.issues[place - 1] for place in outermost_plans(session.draft)]
        for number in [session.parent] if session.parent else drafted:
            self._require(session)
            try:
                await self._dispatch_together(Ref(session.project, number), session.approver)
            except Refusal as refusal:
                if refusal.code == "github_unavailable":
                    raise Unavailable(None, refusal.why.text) from None
                raise Refusal(refusal.code, f"#{number} cannot land together: {refusal.why.text}.") from None

    async def _approve(self, session: Session, draft: list[DraftIssue]) -> None:
        while session.approver is not None and session.approved < len(draft):
            ref = Ref(session.project, session.issues[session.approved])
            issue = self._frontier.issue_status(ref)
            if not (draft[session.approved].decision or (issue and issue.approval)):
                with self._step(session, f"approve #{ref.number}"):
                    await self._frontier.approve(ref, session.approver)
            session.approved += 1
            self._save(session)

    @contextmanager
    def _step(self, session: Session, aim: str) -> Iterator[None]:
        """Turns a failure that would only repeat itself into a Refusal that names the step."""
        self._require(session)
        try:
            yield
        except PASSING:
            raise
        except GitHubError as error:
            raise Refusal("github_refused", f"Hostler could not {aim}. GitHub said: {error}") from None

    def _save(self, session: Session) -> None:
        self._require(session)
        self._turns.save(session)

    def _require(self, session: Session) -> None:
        """A person may delete the session while GitHub answers. Saving it then would bring it back."""
        if self._db.first(Session, id=session.id) is None:
            raise _SessionDeleted
