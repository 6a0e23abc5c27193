"""Passes writers' comments and edits on to the live Run of their Issue."""

from contextlib import suppress

import structlog

from dispatch.conversation.conversations import Conversations
from dispatch.conversation.images import ImageFetcher
from dispatch.conversation.messages import messages_for
from dispatch.conversation.model import Conversation, Text, TextKind
from dispatch.conversation.overflow import Allowance
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.unheard import steering_texts
from dispatch.runner.attachments import AttachmentStore
from dispatch.runs.live import LiveRun, LiveRuns
from dispatch.task.events import MessagesHeard
from dispatch.task.heard import key_in
from dispatch.task.model import Task
from dispatch.task.service import TaskService
from frontier.background import Background, Coalescer
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError
from frontier.github.issues_rest import IssueEndpoints
from frontier.rules.refs import Ref

log = structlog.get_logger()
RETRY_AFTER = 30


class SteeringSender:
    def __init__(
        self,
        repositories: Repositories,
        tasks: TaskService,
        runs: LiveRuns,
        conversations: Conversations,
        images: ImageFetcher,
        attachments: AttachmentStore,
        background: Background,
    ) -> None:
        self._repositories = repositories
        self._tasks = tasks
        self._runs = runs
        self._conversations = conversations
        self._images = images
        self._attachments = attachments
        self._background = background
        self._steering = Coalescer(background, "steer", self._steer)
        self._starting: dict[Ref, bool] = {}
        """The Issues that are being read for a Run, and whether they have changed since that began."""

    def briefing_began(self, ref: Ref) -> None:
        self._starting[ref] = False

    def launched(self, ref: Ref) -> None:
        """A Run that was taken up after a restart had no briefing, so it may have missed anything."""
        if self._starting.pop(ref, True):
            self._steering.poke(ref)

    def changed(self, ref: Ref) -> None:
        if ref in self._starting:
            self._starting[ref] = True
        if self._live(ref):
            self._steering.poke(ref)

    def heard(self, ref: Ref, message_id: str) -> None:
        self._tasks.send(ref, MessagesHeard((message_id,)))
        if self._conversations.cached(ref):  # the text may have been changed back while this was on its way
            self._steering.poke(ref)

    def _live(self, ref: Ref) -> tuple[Task, LiveRun] | None:
        task, live = self._tasks.get(ref), self._runs.live.get(str(ref))
        is_listening = live and live.run.activity in ("implement", "repair") and not live.stop.is_set()
        return (task, live) if task and live and is_listening else None

    def _unsent(self, ref: Ref, conversation: Conversation) -> list[Text]:
        if not (found := self._live(ref)):
            return []
        task, live = found
        sent = {*live.inbox.messages, *(message.id for message in live.spec.messages)}
        texts = steering_texts(conversation, task, {key_in(message_id) for message_id in sent})
        return [text for text in texts if task.heard.message_id(text.key, text.revision) not in sent]

    async def _steer(self, ref: Ref) -> None:
        if not (found := self._live(ref)):
            return
        try:
            conversation = await self._conversations.current(
                ref, found[0].pull if found[0].delivered else None
            )
            wanted = self._unsent(ref, conversation)
            images = await self._images.fetch(ref, [(ref.project, text) for text in wanted])
        except GitHubError as error:
            log.warning("comments could not be read for a live Run", task=str(ref), error=str(error))
            self._background.later(("steer", ref), RETRY_AFTER, lambda: self.changed(ref))
            return
        if not ((texts := self._unsent(ref, conversation)) and (found := self._live(ref))):
            return
        task, live = found
        for message in messages_for(
            texts, conversation, task.heard, images, Allowance(self._attachments.put)
        ):
            live.inbox.put(message)
        comments = [text.id for text in texts if text.kind is TextKind.COMMENT]
        self._background.spawn(self._acknowledge(ref.project, comments), f"acknowledge {ref}")

    async def _acknowledge(self, project: str, comments: list[int]) -> None:
        for comment in comments:
            with suppress(GitHubError):
                await IssueEndpoints(self._repositories.of(project, Urgency.WRITE)).react(comment, "eyes")
