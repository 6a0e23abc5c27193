"""Makes a confirmed draft into Issues. Every step can be repeated, so each Issue is made once."""

from collections.abc import Callable

from dispatch.runner.secrets import Secrets
from dispatch.sessions.draft import DraftIssue, read_draft
from dispatch.sessions.turns import Turns
from dispatch.settings import Settings
from dispatch.store.database import Database
from dispatch.store.sessions import Session, Stage
from frontier.background import Background, Coalescer
from frontier.github.errors import GitHubError
from frontier.rules.refs import Ref
from frontier.service import Frontier


class Confirming:
    def __init__(
        self,
        db: Database,
        frontier: Frontier,
        settings: Callable[[], Settings],
        secrets: Secrets,
        background: Background,
        turns: Turns,
    ) -> None:
        self._db = db
        self._frontier = frontier
        self._settings = settings
        self._secrets = secrets
        self._background = background
        self._turns = turns
        self.poke = Coalescer(background, "confirm", self._confirm).poke

    async def _confirm(self, name: str) -> None:
        session = self._db.first(Session, id=name)
        if session is None or session.stage != Stage.CONFIRMING:
            return
        try:
            draft = read_draft(session.draft)
            await self._open(session, draft)
            await self._link(session, draft)
            await self._approve(session, draft)  # last, so that nothing starts before its blockers are known
        except GitHubError as error:
            session.error = f"GitHub failed ({error}). Hostler keeps trying, and makes no Issue twice."
            self._background.later(("confirm", name), self._settings().fleet.sweep, lambda: self.poke(name))
        else:
            session.stage, session.error = Stage.CONFIRMED, ""
        self._turns.save(session)

    async def _open(self, session: Session, draft: list[DraftIssue]) -> None:
        for place in range(len(session.issues), len(draft)):
            title, body = (self._secrets.scrub(text) for text in (draft[place].title, draft[place].body))
            ref = await self._frontier.open_issue(
                session.project, title, body, f"session-{session.id}-{place}"
            )
            session.issues = [*session.issues, ref.number]
            self._turns.save(session)

    async def _link(self, session: Session, draft: list[DraftIssue]) -> None:
        refs = dict(enumerate((Ref(session.project, number) for number in session.issues), 1))
        split = Ref(session.project, session.parent) if session.parent else None
        for place, issue in enumerate(draft, 1):
            if parent := refs[issue.parent] if issue.parent else split:
                await self._frontier.link(refs[place], parent=parent)
            for blocker in issue.blocked_by:
                await self._frontier.link(refs[place], blocked_by=refs[blocker])

    async def _approve(self, session: Session, draft: list[DraftIssue]) -> None:
        while session.approver is not None and session.approved < len(draft):
            ref = Ref(session.project, session.issues[session.approved])
            if not draft[session.approved].decision:
                await self._frontier.approve(ref, session.approver)
            session.approved += 1
            self._turns.save(session)
