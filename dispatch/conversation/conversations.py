"""Reads each Task's Conversation, and keeps it until something says that it may have changed."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from dispatch.conversation.model import Conversation
from dispatch.conversation.plans import forwarded
from dispatch.conversation.replies import ThreadReply
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.said import SaidStore
from dispatch.conversation.unheard import Unheard, assumed_heard, unheard_in
from dispatch.conversation.vetting import conversation_of, posts_of
from dispatch.task.events import HeardAssumed, TaskEvent
from dispatch.task.model import Phase, Task
from dispatch.wording import abridged
from frontier.github import discussion
from frontier.github.budget import Urgency
from frontier.github.discussion import IssueText, Post, PullDiscussion
from frontier.github.errors import Forbidden, NotFound, Rejected, Unavailable
from frontier.reports import Brief
from frontier.rules.markdown import defused
from frontier.rules.refs import Ref
from frontier.rules.status import key_marker, keyed
from frontier.service import Frontier


class Conversations:
    def __init__(
        self,
        frontier: Frontier,
        repositories: Repositories,
        said: SaidStore,
        task_of: Callable[[Ref], Task | None],
        send: Callable[[Ref, TaskEvent], None],
    ) -> None:
        self._frontier = frontier
        self._repositories = repositories
        self._said = said
        self._task_of = task_of
        self._send = send
        self._current: dict[Ref, Conversation | None] = {}
        """None while it is being read. A change removes the key, so a read that it overtakes is not kept."""
        self._turns: WeakValueDictionary[Ref, asyncio.Lock] = WeakValueDictionary()

    def cached(self, ref: Ref) -> Conversation | None:
        return self._current.get(ref)

    def invalidate(self, ref: Ref) -> None:
        self._current.pop(ref, None)

    def head_moved(self, ref: Ref) -> None:
        """New commits change no text, but a review of the old ones no longer asks for work."""
        if not (known := self.cached(ref)) or known.reviews:
            self.invalidate(ref)

    def task_changed(self, ref: Ref) -> None:
        """Only a live Run, a Landing and the Landing of its plan look at a Conversation again."""
        task = self._task_of(ref)
        if not (task and task.phase in (Phase.RUNNING, Phase.LANDING, Phase.IN_PLAN)):
            self.invalidate(ref)

    async def current(self, ref: Ref, pull: int | None, urgency: Urgency = Urgency.PICK) -> Conversation:
        """A plan's has what was said about its finished children too."""
        children = self._children(ref)
        own, *theirs = await asyncio.gather(
            self._own(ref, pull, urgency), *(self._own(child.ref, child.pull, urgency) for child in children)
        )
        # Reading may have completed the record of what a child heard.
        tasks = (self._task_of(child.ref) or child for child in children)
        more = [text for task, each in zip(tasks, theirs, strict=True) for text in forwarded(task, each)]
        return replace(own, comments=(*own.comments, *more)) if more else own

    def _children(self, plan: Ref) -> list[Task]:
        """Those whose work is on its branch, if it is a plan that lands together."""
        status = self._frontier.issue_status(plan)
        if not (status and status.together and status.lands_together):
            return []
        tasks = (self._task_of(issue.ref) for issue in self._frontier.plans.inside(status.together))
        return [task for task in tasks if task and task.phase is Phase.IN_PLAN]

    async def _own(self, ref: Ref, pull: int | None, urgency: Urgency) -> Conversation:
        async with self._turns.setdefault(ref, asyncio.Lock()):
            conversation = self._current.get(ref)
            if conversation is None or conversation.pull != pull:
                self._current[ref] = None
                conversation = await self._read(ref, pull, urgency)
                if ref in self._current:
                    self._current[ref] = conversation
        self._complete_the_record(ref, conversation)
        return conversation

    async def of_brief(self, ref: Ref, brief: Brief) -> Conversation:
        """From what the pre-selection check read, which has no pull request, history or links to images."""
        posts = tuple(Post(c.id, "", c.author, c.author, c.body, c.created) for c in brief.comments)
        issue = IssueText(ref, "", True, True, "", 0, brief.title, brief.body, comments=posts)
        conversation = await self._vetted(issue, None, {post.author for post in posts})
        self._complete_the_record(ref, conversation)
        return conversation

    async def unheard(
        self, ref: Ref, pull: int, *, afresh: bool = False, reviews: Collection[int] = ()
    ) -> Unheard:
        """For a Landing. `reviews` are those that it has seen: the Conversation must be as new as they.

        `afresh` is for the moment before a merge, when what cannot be read must not pass for silence.
        """
        known = self.cached(ref)
        if afresh or (known and not known.reviews.keys() >= set(reviews)):
            self.invalidate(ref)
        for child in self._children(ref) if afresh else ():
            self.invalidate(child.ref)
        try:
            conversation = await self._frontier.guarded(ref.project, self.current(ref, pull, Urgency.LANDING))
        except NotFound:
            if afresh:
                raise
            return Unheard()  # the Landing ends when it finds the Issue gone
        if afresh and conversation.pull != pull:
            raise Unavailable(200, f"GitHub would not show the comments on #{pull} just now")
        task = self._task_of(ref)
        return unheard_in(conversation, task.heard) if task else Unheard()

    async def answer_threads(self, ref: Ref, pull: int, replies: Sequence[ThreadReply], key: str) -> None:
        """Post each reply in its thread, once for this `key`. One for a resolved thread is dropped."""
        self.invalidate(ref)
        threads = {each.root: each for each in (await self.current(ref, pull, Urgency.LANDING)).threads}
        repo = self._repositories.of(ref.project, Urgency.LANDING)
        for root, text in replies:
            if root in threads and key_marker(key).strip() not in threads[root].markers:
                with suppress(NotFound, Rejected, Forbidden):  # deleted or locked meanwhile
                    await discussion.reply(repo, pull, root, keyed(key, defused(abridged(text))))

    async def _read(self, ref: Ref, pull_number: int | None, urgency: Urgency) -> Conversation:
        repo = self._repositories.of(ref.project, urgency)
        issue, pull = await discussion.read(repo, ref.number, pull_number)
        edits = [(edit.by, edit.at) for edit in (*issue.edits, *issue.renames)]
        posts = ((who, post.created) for post in posts_of(issue, pull) for who in (post.author, post.editor))
        writers = await self._repositories.writers(ref.project, [*edits, *posts])
        conversation = await self._vetted(issue, pull, writers)
        if all(editor in writers for editor, _ in edits):
            return conversation
        # The Frontier reads after this did, so it has seen every edit that the text holds.
        return replace(conversation, vouched=(await self._frontier.read(ref)).approval is not None)

    async def _vetted(self, issue: IssueText, pull: PullDiscussion | None, writers: set[str]) -> Conversation:
        hostler, said = await self._repositories.hostler(), self._said.on(issue.ref)
        posts = (post.body for post in posts_of(issue, pull) if post.author in writers)
        sources = [issue.body, *posts, *(edit.text or "" for edit in issue.edits)]
        scrub = self._repositories.scrub
        return await self._repositories.parsing(
            sources, lambda: conversation_of(issue, pull, said, writers, hostler).scrubbed(scrub)
        )

    def _complete_the_record(self, ref: Ref, conversation: Conversation) -> None:
        task = self._task_of(ref)
        if task and conversation.vouched and (revisions := assumed_heard(conversation, task)):
            self._send(ref, HeardAssumed(revisions))
