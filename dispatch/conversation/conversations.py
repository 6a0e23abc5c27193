"""Reads each Task's Conversation, and keeps it until something says that it may have changed."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from weakref import WeakValueDictionary

from dispatch.conversation.deletions import Deletions
from dispatch.conversation.model import Conversation
from dispatch.conversation.plans import forwarded, forwarded_deletions
from dispatch.conversation.replies import ThreadReply
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.said import SaidStore, all_said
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
        deletions: Deletions,
        task_of: Callable[[Ref], Task | None],
        send: Callable[[Ref, TaskEvent], None],
    ) -> None:
        self._frontier = frontier
        self._repositories = repositories
        self._said = said
        self._deletions = deletions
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
        pairs = [
            (self._task_of(child.ref) or child, each) for child, each in zip(children, theirs, strict=True)
        ]
        more = [text for pair in pairs for text in forwarded(*pair)]
        deletions = [text for pair in pairs for text in forwarded_deletions(*pair)]
        return replace(own, comments=(*own.comments, *more), deletions=(*own.deletions, *deletions))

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

    async def owes_a_reply(self, ref: Ref, pull: int, root: int, key: str) -> bool:
        """Whether a review thread is still open, and has no reply with this key."""
        threads = (await self.current(ref, pull, Urgency.LANDING)).threads
        return any(each.root == root and key_marker(key).strip() not in each.markers for each in threads)

    async def reply(self, ref: Ref, pull: int, reply: ThreadReply, key: str) -> None:
        repo = self._repositories.of(ref.project, Urgency.LANDING)
        with suppress(NotFound, Rejected, Forbidden):  # deleted or locked meanwhile
            await discussion.reply(repo, pull, reply.root, keyed(key, defused(abridged(reply.text))))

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
        hostler = await self._repositories.hostler()
        said = all_said(self._said.on(issue.ref), issue.comments, hostler)
        posts = (post.body for post in posts_of(issue, pull) if post.author in writers)
        sources = [issue.body, *posts, *(edit.text or "" for edit in issue.edits)]
        scrub = self._repositories.scrub
        conversation = await self._repositories.parsing(
            sources, lambda: conversation_of(issue, pull, said, writers, hostler).scrubbed(scrub)
        )
        return self._deletions.added_to(conversation, issue, pull)

    def _complete_the_record(self, ref: Ref, conversation: Conversation) -> None:
        task = self._task_of(ref)
        if task and conversation.vouched and (revisions := assumed_heard(conversation, task)):
            self._send(ref, HeardAssumed(revisions))
