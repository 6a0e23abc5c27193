"""Gathers all that a Run's prompt is made from, beside the pre-selection check."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from dispatch.conversation.context import ContextReader
from dispatch.conversation.conversations import Conversations
from dispatch.conversation.images import ImageFetcher
from dispatch.conversation.model import Context, Conversation, Images, Text
from dispatch.task.model import Task
from frontier.clock import Clock
from frontier.reports import Brief
from frontier.rules.refs import Ref

STALE_AFTER = 2
"""Seconds after which a check no longer counts as made just before the start."""


class RunBriefing(NamedTuple):
    brief: Brief
    conversation: Conversation
    context: Context
    images: Images


class Briefings:
    def __init__(
        self,
        conversations: Conversations,
        context: ContextReader,
        images: ImageFetcher,
        task_of: Callable[[Ref], Task | None],
        clock: Clock,
    ) -> None:
        self._conversations = conversations
        self._context = context
        self._images = images
        self._task_of = task_of
        self._clock = clock
        self.listeners: list[Callable[[Ref], None]] = []
        """Each is called as the reading for that Issue begins."""

    async def gather(self, ref: Ref, check: Callable[[], Awaitable[Brief]]) -> RunBriefing | None:
        """None if the Issue turns out to have lost its approval to a stranger's edit.

        A plain Issue costs no request beyond the check's.
        """
        for listener in self.listeners:
            listener(ref)
        self._conversations.invalidate(ref)
        task, plan = self._task_of(ref), self._context.plan_of(ref)
        pull = task.pull if task and task.delivered else None
        brief, context, of_pull = await asyncio.gather(
            check(), self._context.plan(ref, plan), self._of_pull(ref, pull)
        )
        checked = self._clock.now()
        if (found := self._context.plan_of(ref)) != plan:
            plan, context = found, await self._context.plan(ref, found)
        conversation = of_pull or await self._conversations.of_brief(ref, brief)
        # The check's reading has no links to images, and lacks a comment whose author is no longer a writer.
        if not of_pull and (conversation.deletions or any(text.images for text in conversation.texts)):
            conversation = await self._conversations.current(ref, None)
        if not conversation.vouched:
            return None
        besides = {plan, *(each.ref for each in brief.delivered)}
        context = context._replace(
            linked=await self._context.linked(ref, conversation, besides),
            delivered=await self._context.delivered(brief.delivered),
        )
        images = await self._images.fetch(ref, _texts(ref, conversation, context))
        if self._clock.now() - checked > STALE_AFTER:
            brief = await check()
        return RunBriefing(brief, conversation, context, images)

    async def _of_pull(self, ref: Ref, pull: int | None) -> Conversation | None:
        return await self._conversations.current(ref, pull) if pull else None


def _texts(ref: Ref, conversation: Conversation, context: Context) -> list[tuple[str, Text]]:
    """With their Projects: the Issue's body, then its newest comments, then what is around it."""
    own = sorted(conversation.texts, key=lambda text: (text is not conversation.body, -text.created))
    around = (
        (issue.ref.project, text)
        for issue in filter(None, (context.plan, *context.linked))
        for text in filter(None, (issue.body, *issue.comments))
    )
    return [*((ref.project, text) for text in own), *around]
