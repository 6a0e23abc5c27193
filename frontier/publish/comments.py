"""Hostler's comments: one status comment an Issue, edited in place, and announcements made once."""

from collections.abc import Callable, Iterable
from functools import partial

from frontier.background import Background
from frontier.cache import IssueCache
from frontier.github.budget import Urgency
from frontier.github.errors import Gone, Moved, NotFound
from frontier.github.issues_rest import ListedComment
from frontier.github.lag import find_created
from frontier.projects import Projects
from frontier.publish.queue import PublishQueue, clear_to_write
from frontier.rules import status
from frontier.rules.conclusion import UNPROVEN
from frontier.rules.issue import VANISHED
from frontier.rules.readiness import READING
from frontier.rules.refs import Ref
from frontier.rules.status import Recalled
from frontier.storage import CommentState, Storage

REMEMBERED_KEYS = 20
A_MOMENT = 5
"""Seconds for which a status that is likely to pass is not written."""


class CommentPublisher:
    def __init__(
        self, projects: Projects, cache: IssueCache, storage: Storage, background: Background
    ) -> None:
        self.lane = PublishQueue(background, "comments", self._publish)
        self._projects = projects
        self._cache = cache
        self._storage = storage
        self._clock = background.clock
        self._background = background
        self._states: dict[Ref, CommentState] = {}
        self._put_off: set[Ref] = set()

    def load(self) -> None:
        self._states = {state.ref: state for state in self._storage.comment_states()}

    def resume(self) -> None:
        for ref in list(self._states):
            self.consider(ref, urgent=False)

    def part(self, ref: Ref) -> str:
        return self._states[ref].part if ref in self._states else ""

    def set_part(self, ref: Ref, part: str, create: bool, passing: bool) -> None:
        """A part that is `passing` is written only if no other has taken its place after a moment."""
        state = self._state(ref)
        if not (passing and state.comment):
            self._put_off.discard(ref)
        elif ref not in self._put_off and part != state.part:
            self._put_off.add(ref)
            self._background.later(("status", ref), A_MOMENT, partial(self._show_after_all, ref))
        state.part, state.wanted = part, state.wanted or (create and bool(part))
        self._save(state)
        self.consider(ref, urgent=True)

    def _show_after_all(self, ref: Ref) -> None:
        self._put_off.discard(ref)
        self.consider(ref, urgent=True)

    def has_children(self, ref: Ref) -> bool:
        return ref in self._states and bool(self._states[ref].children)

    def set_children(self, ref: Ref, table: str) -> None:
        if (state := self._state(ref)).children != table:
            state.children, state.wanted = table, state.wanted or bool(table)
            self._save(state)
            self.consider(ref, urgent=False)

    def want(self, ref: Ref, urgent: bool) -> None:
        if not (state := self._state(ref)).wanted:
            state.wanted = True
            self._save(state)
            self.consider(ref, urgent)

    def announce(self, ref: Ref, key: str, text: str) -> None:
        state = self._state(ref)
        if key not in state.said and key not in state.unsaid:
            state.unsaid[key] = status.keyed(key, text)
            self._save(state)
            self.lane.add(ref, urgent=True)

    def consider(self, ref: Ref, urgent: bool) -> None:
        if self.is_due(ref):
            self.lane.add(ref, urgent)

    def is_due(self, ref: Ref) -> bool:
        state = self._states.get(ref)
        return bool(state and state.unsaid) or self._new_status(ref) is not None

    async def recall(self, ref: Ref, urgency: Urgency) -> Recalled:
        """Find the status comment of an Issue that the store does not know."""
        for comment in await self._own_comments(ref, urgency):
            if recalled := self._adopt(comment, ref):
                return recalled
        return Recalled()

    def _adopt(self, comment: ListedComment, ref: Ref) -> Recalled | None:
        """Make this the Issue's status comment, if it is one and the store knows no other."""
        if (recalled := status.recall(comment.body)) and (state := self._state(ref)).comment is None:
            state.comment, state.shown = comment.id, status.digest(comment.body)
            state.part = state.part or recalled.part
            self._save(state)
        return recalled

    def rename(self, old: str, new: str) -> None:
        for state in [self._states.pop(ref) for ref in list(self._states) if ref.project == old]:
            state.ref = Ref(new, state.ref.number)
            self._states[state.ref] = state
            self._save(state)

    def tidy(self) -> None:
        self._drop(
            [
                ref
                for ref in self._states
                if ref.project not in self._projects.watches
                or not (self._cache.details(ref) or self.is_due(ref))
            ]
        )

    def _state(self, ref: Ref) -> CommentState:
        return self._states.setdefault(ref, CommentState(ref))

    def _save(self, state: CommentState) -> None:
        if self._states.get(state.ref) is state:
            self._storage.save_comment_state(state)

    def _drop(self, refs: Iterable[Ref]) -> None:
        with self._storage.transaction():
            for ref in refs:
                del self._states[ref]
                self._storage.drop_comment_state(ref)

    def _is_wanted(self, ref: Ref) -> bool:
        if (state := self._states.get(ref)) and state.wanted:
            return True
        issue_status, issue = self._cache.issue_status(ref), self._cache.issues.get(ref)
        if not (issue_status and issue):
            return False
        details = issue.details
        # Nothing else on GitHub would tell a new store who approved it by command.
        granted = bool(issue_status.approval and details and details.ledger.granted)
        return (
            granted
            or issue_status.lands_together
            or issue_status.held is UNPROVEN
            or status.is_unusual(issue_status)
        )

    def _new_status(self, ref: Ref) -> str | None:
        """The body that the status comment should have, if that calls for a write."""
        state, wanted = self._states.get(ref) or CommentState(ref), self._is_wanted(ref)
        issue, watch = self._cache.issues.get(ref), self._projects.watches.get(ref.project)
        details = issue.details if issue else None
        # Of an Issue that was never read in full, it is not known whether it has a status comment.
        may_exist = state.comment is not None or (bool(state.part) and not details)
        if not watch or not (wanted or may_exist) or (issue and issue.fate in VANISHED):
            return None
        if not watch.released and details:
            body = self._body(ref, state.part, state.children)
        elif state.part:
            body = status.status_body(Recalled(part=state.part), "")
        else:
            return None
        outdated = body and (status.digest(body) != state.shown or (wanted and state.comment is None))
        return body if outdated else None

    def _body(self, ref: Ref, part: str, children: str) -> str | None:
        issue_status, details = self._cache.conclusion(ref), self._cache.details(ref)
        if not (issue_status and details) or issue_status.held is READING:
            return None
        verdict, ready = self._cache.graph.verdicts.get(ref), self._projects.settings().labels.ready
        grant = issue_status.approval if details.ledger.granted else None
        plan = bool(issue_status.approval and verdict and verdict.children)
        situation = "\n\n".join(
            filter(None, [status.situation(issue_status, verdict, ready, not part), children])
        )
        return status.status_body(Recalled(grant, plan, part, details.plan_branch), situation)

    async def _own_comments(self, ref: Ref, urgency: Urgency) -> list[ListedComment]:
        repository = self._projects.repository(ref.project, urgency)
        return await repository.comments_by(await self._projects.hostler(), ref.number)

    async def _find(
        self, state: CommentState, is_it: Callable[[str], object], urgency: Urgency
    ) -> ListedComment | None:
        async def look() -> ListedComment | None:
            own = await self._own_comments(state.ref, urgency)
            return next((comment for comment in own if is_it(comment.body)), None)

        return await find_created(look, state.sent_at, self._clock)

    async def _create(self, state: CommentState, body: str, urgency: Urgency) -> int:
        state.sent_at = self._clock.now()
        self._save(state)
        comment = await self._projects.repository(state.ref.project, urgency).comment(state.ref.number, body)
        state.sent_at = 0
        return comment

    async def _publish(self, ref: Ref, urgency: Urgency) -> None:
        try:
            await self._announce(ref, urgency)
            while ref not in self._put_off and self._new_status(ref):
                await self._show(ref, urgency)
        except (Gone, Moved, NotFound):
            issue = self._cache.issues.get(ref)
            if issue and issue.details and issue.fate not in VANISHED:
                raise
            self._drop([ref] if ref in self._states else [])

    async def _announce(self, ref: Ref, urgency: Urgency) -> None:
        state = self._states.get(ref)
        while state and state.unsaid:
            key, body = next(iter(state.unsaid.items()))
            clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=True)
            # An earlier try may have taken effect, even one that no store remembers.
            if not await self._find(state, partial(status.has_key, key), urgency):
                await self._create(state, body, urgency)
            del state.unsaid[key]
            state.said = [*state.said, key][-REMEMBERED_KEYS:]
            self._save(state)

    async def _show(self, ref: Ref, urgency: Urgency) -> None:
        state, repository = self._state(ref), self._projects.repository(ref.project, urgency)
        if state.comment is None:
            clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=True)
            if found := await self._find(state, status.recall, urgency):
                self._adopt(found, ref)
        if not (body := self._new_status(ref)):
            return
        clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=state.comment is None)
        wanted = self._is_wanted(ref)
        # Stored first: after a crash the comment may exist, and may show either text.
        state.wanted, state.shown = wanted, ""
        self._save(state)
        if state.comment is not None:
            try:
                await repository.edit_comment(state.comment, body)
            except NotFound:
                state.comment = None  # a person deleted it
        elif wanted:
            state.comment = await self._create(state, body, urgency)
        state.shown = status.digest(body)
        self._save(state)
