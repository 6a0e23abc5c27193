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


class CommentPublisher:
    def __init__(
        self, projects: Projects, cache: IssueCache, storage: Storage, background: Background
    ) -> None:
        self.lane = PublishQueue(background, "comments", self._publish)
        self._projects = projects
        self._cache = cache
        self._storage = storage
        self._clock = background.clock
        self._publisher: dict[Ref, CommentState] = {}

    def load(self) -> None:
        self._publisher = {voice.ref: voice for voice in self._storage.comment_states()}

    def resume(self) -> None:
        for ref in list(self._publisher):
            self.consider(ref, urgent=False)

    def part(self, ref: Ref) -> str:
        return self._publisher[ref].part if ref in self._publisher else ""

    def set_part(self, ref: Ref, part: str, create: bool) -> None:
        voice = self._voice(ref)
        voice.part, voice.wanted = part, voice.wanted or (create and bool(part))
        self._save(voice)
        self.consider(ref, urgent=True)

    def set_children(self, ref: Ref, table: str) -> None:
        if (voice := self._voice(ref)).children != table:
            voice.children, voice.wanted = table, voice.wanted or bool(table)
            self._save(voice)
            self.consider(ref, urgent=False)

    def want(self, ref: Ref, urgent: bool) -> None:
        if not (voice := self._voice(ref)).wanted:
            voice.wanted = True
            self._save(voice)
            self.consider(ref, urgent)

    def announce(self, ref: Ref, key: str, text: str) -> None:
        voice = self._voice(ref)
        if key not in voice.said and key not in voice.unsaid:
            voice.unsaid[key] = status.keyed(key, text)
            self._save(voice)
            self.lane.add(ref, urgent=True)

    def consider(self, ref: Ref, urgent: bool) -> None:
        if self.is_due(ref):
            self.lane.add(ref, urgent)

    def is_due(self, ref: Ref) -> bool:
        voice = self._publisher.get(ref)
        return bool(voice and voice.unsaid) or self._new_status(ref) is not None

    async def recall(self, ref: Ref, urgency: Urgency) -> Recalled:
        """Find the status comment of an Issue that the store does not know."""
        for comment in await self._own_comments(ref, urgency):
            if recalled := self._adopt(comment, ref):
                return recalled
        return Recalled()

    def _adopt(self, comment: ListedComment, ref: Ref) -> Recalled | None:
        """Make this the Issue's status comment, if it is one and the store knows no other."""
        if (recalled := status.recall(comment.body)) and (voice := self._voice(ref)).comment is None:
            voice.comment, voice.shown = comment.id, status.digest(comment.body)
            voice.part = voice.part or recalled.part
            self._save(voice)
        return recalled

    def rename(self, old: str, new: str) -> None:
        for voice in [self._publisher.pop(ref) for ref in list(self._publisher) if ref.project == old]:
            voice.ref = Ref(new, voice.ref.number)
            self._publisher[voice.ref] = voice
            self._save(voice)

    def tidy(self) -> None:
        self._drop(
            [
                ref
                for ref in self._publisher
                if ref.project not in self._projects.watches
                or not (self._cache.details(ref) or self.is_due(ref))
            ]
        )

    def _voice(self, ref: Ref) -> CommentState:
        return self._publisher.setdefault(ref, CommentState(ref))

    def _save(self, voice: CommentState) -> None:
        if self._publisher.get(voice.ref) is voice:
            self._storage.save_comment_state(voice)

    def _drop(self, refs: Iterable[Ref]) -> None:
        with self._storage.transaction():
            for ref in refs:
                del self._publisher[ref]
                self._storage.drop_comment_state(ref)

    def _is_wanted(self, ref: Ref) -> bool:
        if (voice := self._publisher.get(ref)) and voice.wanted:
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
        voice, wanted = self._publisher.get(ref) or CommentState(ref), self._is_wanted(ref)
        issue, watch = self._cache.issues.get(ref), self._projects.watches.get(ref.project)
        details = issue.details if issue else None
        # Of an Issue that was never read in full, it is not known whether it has a status comment.
        may_exist = voice.comment is not None or (bool(voice.part) and not details)
        if not watch or not (wanted or may_exist) or (issue and issue.fate in VANISHED):
            return None
        if not watch.released and details:
            body = self._body(ref, voice.part, voice.children)
        elif voice.part:
            body = status.status_body(Recalled(part=voice.part), "")
        else:
            return None
        outdated = body and (status.digest(body) != voice.shown or (wanted and voice.comment is None))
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
        self, voice: CommentState, is_it: Callable[[str], object], urgency: Urgency
    ) -> ListedComment | None:
        async def look() -> ListedComment | None:
            own = await self._own_comments(voice.ref, urgency)
            return next((comment for comment in own if is_it(comment.body)), None)

        return await find_created(look, voice.sent_at, self._clock)

    async def _create(self, voice: CommentState, body: str, urgency: Urgency) -> int:
        voice.sent_at = self._clock.now()
        self._save(voice)
        comment = await self._projects.repository(voice.ref.project, urgency).comment(voice.ref.number, body)
        voice.sent_at = 0
        return comment

    async def _publish(self, ref: Ref, urgency: Urgency) -> None:
        try:
            await self._announce(ref, urgency)
            while self._new_status(ref):
                await self._show(ref, urgency)
        except (Gone, Moved, NotFound):
            issue = self._cache.issues.get(ref)
            if issue and issue.details and issue.fate not in VANISHED:
                raise
            self._drop([ref] if ref in self._publisher else [])

    async def _announce(self, ref: Ref, urgency: Urgency) -> None:
        voice = self._publisher.get(ref)
        while voice and voice.unsaid:
            key, body = next(iter(voice.unsaid.items()))
            clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=True)
            # An earlier try may have taken effect, even one that no store remembers.
            if not await self._find(voice, partial(status.has_key, key), urgency):
                await self._create(voice, body, urgency)
            del voice.unsaid[key]
            voice.said = [*voice.said, key][-REMEMBERED_KEYS:]
            self._save(voice)

    async def _show(self, ref: Ref, urgency: Urgency) -> None:
        voice, repository = self._voice(ref), self._projects.repository(ref.project, urgency)
        if voice.comment is None:
            clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=True)
            if found := await self._find(voice, status.recall, urgency):
                self._adopt(found, ref)
        if not (body := self._new_status(ref)):
            return
        clear_to_write(self._projects, ref.project, urgency, self._clock.now(), creates=voice.comment is None)
        wanted = self._is_wanted(ref)
        # Stored first: after a crash the comment may exist, and may show either text.
        voice.wanted, voice.shown = wanted, ""
        self._save(voice)
        if voice.comment is not None:
            try:
                await repository.edit_comment(voice.comment, body)
            except NotFound:
                voice.comment = None  # a person deleted it
        elif wanted:
            voice.comment = await self._create(voice, body, urgency)
        voice.shown = status.digest(body)
        self._save(voice)
