"""Passes each new comment on to the listener, in order, whether or not its webhook came."""

import asyncio
from collections import defaultdict

import structlog

from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.github.errors import Unauthorized, Unavailable
from frontier.github.issues_rest import ListedComment
from frontier.projects import Projects
from frontier.reports import Comment, Listener
from frontier.rules.refs import Ref
from frontier.storage import Watch
from frontier.writers import Writers

log = structlog.get_logger()
LATE = 5
"""How many seconds after a newer comment an older one may still turn up."""


class Comments:
    def __init__(self, projects: Projects, writers: Writers, listener: Listener, clock: Clock) -> None:
        self._projects = projects
        self._writers = writers
        self._listener = listener
        self._clock = clock
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def begin(self, watch: Watch, may_be_some: bool) -> None:
        """Set aside the comments from the very second in which the watch began."""
        since, repository = int(watch.since), self._projects.repository(watch.name, Urgency.SWEEP)
        found = await repository.comments_since(since) if may_be_some else []
        watch.comments_since = since
        watch.comments_seen = {each.id: each.created for each in found if each.created == since}
        self._projects.save(watch)

    async def catch_up(self, watch: Watch, urgency: Urgency) -> None:
        async with self._turns[watch.id]:
            if watch.comments_since is None or not watch.synced:
                return
            since, hostler = watch.comments_since, await self._projects.hostler()
            found = await self._projects.repository(watch.name, urgency).comments_since(since)
            new = [each for each in found if each.created >= since and each.id not in watch.comments_seen]
            for start in range(0, len(new), 100):
                theirs = [each for each in new[start : start + 100] if each.author != hostler]
                for comment in await self._vetted(watch.name, theirs, urgency):
                    if watch.released:
                        return
                    await self._pass_on(comment)
                    watch.comments_seen[comment.id] = comment.created
                    self._projects.save(watch)
            if new:
                seen = watch.comments_seen | {each.id: each.created for each in new}
                watch.comments_since = since = max(since, max(seen.values()) - LATE)
                watch.comments_seen = {key: created for key, created in seen.items() if created >= since}
                self._projects.save(watch)

    async def _vetted(self, project: str, posted: list[ListedComment], urgency: Urgency) -> list[Comment]:
        if not posted:
            return []
        writers, histories = await asyncio.gather(
            self._writers.among(project, {each.author: each.created for each in posted}, urgency),
            self._projects.issues(project, urgency).revisions([each.node_id for each in posted], self._clock),
        )
        return [
            Comment(
                each.id,
                Ref(project, each.number),
                each.on_pull,
                each.author,
                each.author in writers,
                history.first,
                each.created,
            )
            for each, history in zip(posted, histories, strict=True)
            # What someone else has edited is no longer its author's word.
            if history and history.first is not None and history.editors <= {each.author}
        ]

    async def _pass_on(self, comment: Comment) -> None:
        try:
            await self._listener.commented(comment)
        except (Unavailable, Unauthorized):
            raise
        except Exception:
            # Trying it for ever would keep every later comment waiting.
            log.exception("comment could not be handled", issue=str(comment.on), comment=comment.id)
