"""The sweep: lists a Project's changed Issues, to find what no webhook reported. Free if none changed."""

import asyncio
from contextlib import suppress

import structlog

from frontier.cache import IssueCache
from frontier.clock import Clock
from frontier.comments import Comments
from frontier.github.budget import MINUTE, Urgency
from frontier.github.issues_rest import IssuePage, ListedIssue
from frontier.ingest import IssueIngest
from frontier.projects import Projects
from frontier.reader import Reader
from frontier.reports import Listener
from frontier.rules.labels import AGENTS, STATES
from frontier.rules.refs import Ref
from frontier.storage import Watch

log = structlog.get_logger()
SLACK = 3
"""How many seconds a change may take to show in a list."""
SYNCS_AT_ONCE = 8
STANDINGS_AT_ONCE = 200
WAIT_FOR_PEERS = 1
SWEEPS_A_SECOND = 8
HURRIED_SWEEPS_A_SECOND = 4


def affordable_interval(wanted: float, projects: int) -> float:
    """GitHub counts even a 304 against a minute's requests, so a short `sweep` must leave most to work."""
    hurried = min((projects + 1) / HURRIED_SWEEPS_A_SECOND, MINUTE)
    return max(wanted, hurried, projects / SWEEPS_A_SECOND)


def _may_have_new_comments(watch: Watch, items: list[ListedIssue]) -> bool:
    return any(item.comments and item.updated >= int(watch.since) for item in items)


class Sweeper:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        ingest: IssueIngest,
        reader: Reader,
        comments: Comments,
        listener: Listener,
        clock: Clock,
    ) -> None:
        self._projects = projects
        self._cache = cache
        self._ingest = ingest
        self._reader = reader
        self._comments = comments
        self._listener = listener
        self._clock = clock
        self._etags: dict[int, str | None] = {}
        self._commented_since_sweep: set[int] = set()
        self._sync_slots = asyncio.Semaphore(SYNCS_AT_ONCE)
        self._syncing = 0
        self._all_synced = asyncio.Event()

    async def sweep(self, watch: Watch) -> None:
        """Raises GitHubError. How far it has read is stored only once all of that is in the cache."""
        if not watch.synced or watch.read_as != self._projects.vocabulary.spelling:
            await self._sync(watch)
        else:
            await self._catch_up(watch, await self._head(watch, self._etags.get(watch.id)))
            if watch.id in self._commented_since_sweep:
                # A poll comes so soon after a comment that the list of comments may not have had it yet.
                await self._comments.catch_up(watch, Urgency.SWEEP)
                self._commented_since_sweep.discard(watch.id)

    async def poll(self, watch: Watch) -> None:
        """Ask for changes with one conditional request, and read nothing more unless there are some."""
        head = await self._head(watch, self._etags.get(watch.id))
        if any(item.comments and item.checksum != watch.prints.get(item.number) for item in head.items or ()):
            self._commented_since_sweep.add(watch.id)
        if head.items is not None or watch.unsettled:
            await self._catch_up(watch, head)

    async def _catch_up(self, watch: Watch, head: IssuePage) -> None:
        now = head.date or self._clock.now()
        items = await self._back_to(watch, head, watch.horizon)
        # The first page is compared whole, since a change may reach the list later than its time says.
        recent = [
            item for n, item in enumerate(items) if n < len(head.items or ()) or item.updated >= watch.horizon
        ]
        changed = [item for item in recent if item.checksum != watch.prints.get(item.number)]
        settled = [number for number, at in watch.unsettled.items() if at < now]
        wanted = {Ref(watch.name, number): True for number in settled}
        wanted |= {ref: True for ref in self._ingest.outdated if ref.project == watch.name}
        for item in changed:
            wanted |= await self._concerned_by(watch, item)
            if Ref(watch.name, item.number) not in wanted:
                self._ingest.passed_over(Ref(watch.name, item.number))
        self._ingest.outdated -= {ref for ref in wanted if not self._cache.details(ref)}
        judged, _ = await self._reader.refresh(watch.name, wanted, Urgency.SWEEP, keep=False)
        await self._reader.complete(judged, Urgency.SWEEP)
        for item in changed:
            if item.is_pull:
                self._listener.pull_changed(Ref(watch.name, item.number))
            else:
                self._listener.issue_changed(Ref(watch.name, item.number))
        if any(item.comments for item in changed):
            await self._comments.catch_up(watch, Urgency.SWEEP)
        for number in settled:
            del watch.unsettled[number]
        if head.items is not None:
            self._advance(watch, head, items, changed, now)
        if settled or head.items is not None:
            self._projects.save(watch)

    async def _sync(self, watch: Watch) -> None:
        """Read every open Issue. Only those that concern Hostler are kept."""
        spelling = self._projects.vocabulary.spelling
        self._syncing += 1
        self._all_synced.clear()
        try:
            async with self._sync_slots:
                head, items = await self._read_all(watch)
        finally:
            self._syncing -= 1
            if not self._syncing:
                self._all_synced.set()
        # An Issue in a Project that is still being read may say that it blocks one here.
        with suppress(TimeoutError):
            await asyncio.wait_for(self._all_synced.wait(), WAIT_FOR_PEERS)
        watch.synced, watch.read_as = True, spelling
        self._projects.save(watch)
        self._projects.recovered(watch.name)
        kept = sorted(self._cache.refs(watch.name))
        for start in range(0, len(kept), STANDINGS_AT_ONCE):
            self._cache.commit((), urgent=False, also=kept[start : start + STANDINGS_AT_ONCE])
            await asyncio.sleep(0)
        log.info("project read", project=watch.name, kept=len(kept))
        await self._reader.complete(self._cache.refs(watch.name), Urgency.SWEEP)
        if _may_have_new_comments(watch, items):
            await self._comments.catch_up(watch, Urgency.SWEEP)
        self._advance(watch, head, items, items, head.date or self._clock.now())
        self._projects.save(watch)

    async def _read_all(self, watch: Watch) -> tuple[IssuePage, list[ListedIssue]]:
        repository = self._projects.repository(watch.name, Urgency.SWEEP)
        head = await self._head(watch, None)
        watch.horizon = watch.horizon or int(watch.since) - SLACK
        items = await self._back_to(watch, head, watch.horizon)
        if watch.comments_since is None:
            await self._comments.begin(watch, _may_have_new_comments(watch, items))
        wanted = {ref: bool(self._cache.details(ref)) for ref in self._cache.refs(watch.name)}
        for item in items:
            wanted |= await self._concerned_by(watch, item)
        page = await repository.open_issues() if head.next_url else None
        while page:
            for item in page.items or ():
                wanted |= await self._concerned_by(watch, item)
            page = await repository.after(page)
        await self._reader.refresh(watch.name, wanted, Urgency.SWEEP, keep=False)
        items = [item._replace(body="") for item in items]
        return head._replace(items=items[: len(head.items or ())]), items

    async def _head(self, watch: Watch, etag: str | None) -> IssuePage:
        return await self._projects.repository(watch.name, Urgency.SWEEP).recently_updated(etag)

    async def _back_to(self, watch: Watch, head: IssuePage, horizon: float) -> list[ListedIssue]:
        items, page = list(head.items or ()), head
        while items and items[-1].updated >= horizon:
            if not (following := await self._projects.repository(watch.name, Urgency.SWEEP).after(page)):
                break
            page = following
            items += page.items or ()
        return items

    async def _concerned_by(self, watch: Watch, item: ListedIssue) -> dict[Ref, bool]:
        """What to read because of an item in a list, and whether in full."""
        ref = Ref(watch.name, item.number)
        if item.is_pull:
            return self._cache.touched_by_pull(ref)
        labelled = self._projects.vocabulary.read(item.labels) & (STATES if item.open else AGENTS)
        if labelled or ref in self._cache.issues:
            return {ref: True}
        if not item.open:
            return {}
        links = await self._reader.links.unless_by_stranger(item.body, ref, item.author, Urgency.SWEEP)
        return {ref: True} if links and links.blocks else {}

    def _advance(
        self, watch: Watch, head: IssuePage, items: list[ListedIssue], changed: list[ListedIssue], now: float
    ) -> None:
        first = head.items or []
        watch.horizon = now - SLACK
        recent = [item for item in items[len(first) :] if item.updated >= watch.horizon]
        watch.prints = {item.number: item.checksum for item in (*recent, *first)}
        # A label removed and added again within the second leaves the list just as it was.
        watch.unsettled |= {
            item.number: item.updated + 1
            for item in changed
            if item.updated + 1 >= now and self._cache.details(Ref(watch.name, item.number))
        }
        # With a first page full of this moment's changes, a further one need not show on it.
        overflows = head.next_url and first[-1].updated >= watch.horizon
        self._etags[watch.id] = None if overflows else head.etag
