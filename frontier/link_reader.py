"""Parsing Issue bodies for links, without letting a long one delay other work.

A long body can take half a second. Anyone can open an Issue, so a long one is parsed only if its links
could count, and then on a thread.
"""

import asyncio
from functools import lru_cache
from urllib.parse import urlsplit

from frontier.cache import IssueCache
from frontier.github.budget import Urgency
from frontier.github.issues_shapes import Snapshot
from frontier.projects import Projects
from frontier.rules.dependencies import Links, may_have_links, needs_parsing, read_links
from frontier.rules.history import EventKind
from frontier.rules.labels import APPROVED
from frontier.rules.refs import Ref
from frontier.writers import Writers

LONG_BODY = 4000
"""In characters. The worst body of this length takes about 30 ms."""
# A changed Issue is parsed when the sweep lists it, when it is read, and again just before it starts.
_read_long_body = lru_cache(maxsize=32)(read_links)


class LinkReader:
    def __init__(self, projects: Projects, cache: IssueCache, writers: Writers) -> None:
        self._projects = projects
        self._cache = cache
        self._writers = writers
        self._thread = asyncio.Lock()

    async def parse(self, body: str, ref: Ref) -> Links:
        host = urlsplit(self._projects.require(ref.project).url).netloc
        await asyncio.sleep(0)  # a page of bodies would otherwise hold up the loop
        if not _is_costly(body):
            return read_links(body, ref, host)
        async with self._thread:
            return await asyncio.to_thread(_read_long_body, body, ref, host)

    async def unless_by_stranger(self, body: str, ref: Ref, author: str, urgency: Urgency) -> Links | None:
        """What a body says of other Issues. None if it is long and its author is no writer."""
        if not may_have_links(body):
            await asyncio.sleep(0)
            return Links()
        if _is_costly(body) and not await self._writers.among(ref.project, {author: 0}, urgency):
            return None
        return await self.parse(body, ref)

    async def of_snapshot(self, seen: Snapshot, urgency: Urgency) -> Links:
        """Parse an Issue's body, unless it is a stranger's long text that nobody can have approved."""
        ref, history = seen.issue.ref, seen.history
        if not _is_costly(seen.body):
            return await self.parse(seen.body, ref)
        known = self._cache.details(ref)
        labelled = (
            each for each in history.events if each.act is EventKind.LABELED and each.label & APPROVED
        )
        acted_at = {history.author: 0.0} | {each.actor: each.at for each in labelled}
        # An approval by command shows only in the store or, if that was lost, in Hostler's comment.
        was_approved = known.ledger.approved_at if known else seen.hostler_commented
        if was_approved or await self._writers.among(ref.project, acted_at, urgency):
            return await self.parse(seen.body, ref)
        return Links()


def _is_costly(body: str) -> bool:
    return len(body) > LONG_BODY and needs_parsing(body)
