"""Reads Issues from GitHub, with their blockers and the access rights of whoever acted on them."""

import asyncio
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from math import ceil

from frontier.cache import IssueCache
from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError, Moved, NotFound, RateLimited, TooHeavy, Unavailable
from frontier.github.issues import IssueBatch, RelatedIssues
from frontier.github.issues_shapes import Snapshot
from frontier.github.lag import caught_up
from frontier.ingest import Evidence, IssueIngest
from frontier.link_reader import LinkReader
from frontier.projects import Projects
from frontier.publish.comments import CommentPublisher
from frontier.rules.dependencies import Links
from frontier.rules.history import Ledger
from frontier.rules.issue import Fate, Issue
from frontier.rules.labels import STATES, Label
from frontier.rules.readiness import MOST_BLOCKERS
from frontier.rules.refs import Ref
from frontier.rules.status import Recalled
from frontier.writers import Writers

IN_FULL, IN_SUMMARY = 50, 100
"""How many Issues one query reads."""
SURELY_IN_TIME = 10
MOST_TRIES = 4
Wanted = Mapping[Ref, bool]
"""Issues to read, and whether in full."""


def by_project(wanted: Wanted) -> dict[str, dict[Ref, bool]]:
    groups: dict[str, dict[Ref, bool]] = {}
    for ref, in_full in wanted.items():
        groups.setdefault(ref.project, {})[ref] = in_full
    return groups


Query = tuple[list[Ref], list[int]]


def _queries(full: list[Ref], summarised: list[int]) -> list[Query]:
    count = max(ceil(len(full) / IN_FULL), ceil(len(summarised) / IN_SUMMARY))
    return [
        (full[n * IN_FULL : (n + 1) * IN_FULL], summarised[n * IN_SUMMARY : (n + 1) * IN_SUMMARY])
        for n in range(count)
    ]


def _halves(full: list[Ref], summarised: list[int]) -> list[Query]:
    some, others = (len(full) + 1) // 2, len(summarised) // 2
    return [(full[:some], summarised[:others]), (full[some:], summarised[others:])]


def _is_too_large(error: Unavailable, full: list[Ref], summarised: list[int]) -> bool:
    """GitHub does not always say that size was the cause."""
    if isinstance(error, TooHeavy):
        return len(full) + len(summarised) > 1
    return len(full) > SURELY_IN_TIME and not isinstance(error, RateLimited)


class Reader:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        ingest: IssueIngest,
        writers: Writers,
        publisher: CommentPublisher,
        clock: Clock,
    ) -> None:
        self.links = LinkReader(projects, cache, writers)
        self._projects = projects
        self._cache = cache
        self._ingest = ingest
        self._writers = writers
        self._publisher = publisher
        self._clock = clock

    async def refresh(
        self,
        project: str,
        wanted: Wanted,
        urgency: Urgency,
        *,
        keep: bool = True,
        run: Ref | None = None,
        parse_all: bool = False,
        every_mention: bool = False,
    ) -> tuple[set[Ref], IssueBatch]:
        """Read Issues of one Project into the cache. Returns those that were judged again, and what was read.

        Without `keep`, an Issue that does not concern Hostler is not cached. `parse_all` also parses
        strangers' long bodies, which an approval by command needs.
        """
        watched = self._projects.watched(project)
        full = [ref for ref, in_full in wanted.items() if in_full and watched]
        summarised = [ref.number for ref, in_full in wanted.items() if not (in_full and watched)]
        judged, whole = set(), IssueBatch(project)
        queries = deque(_queries(full, summarised))
        while queries:
            (some, others), ticket = queries.popleft(), self._ingest.ticket()
            reading = self._read(project, some, others, urgency, run, every_mention)
            batch = await self._projects.guarded(project, reading)
            if batch is None:
                queries.extendleft(reversed(_halves(some, others)))
                continue
            judged |= await self._projects.guarded(
                project, self._take(batch, ticket, urgency, keep, parse_all)
            )
            whole.related.add(batch.related)
            whole.run_inputs = whole.run_inputs or batch.run_inputs
            whole.snapshots += batch.snapshots if run else []
        return judged, whole

    async def insist(
        self, wanted: Wanted, urgency: Urgency, run: Ref | None = None
    ) -> tuple[set[Ref], RelatedIssues]:
        """Read across Projects, each apart from the others. What cannot be read holds its dependents."""
        judged: set[Ref] = set()
        related = RelatedIssues()

        async def from_one(project: str, some: Wanted) -> None:
            ticket = self._ingest.ticket()
            try:
                if not self._projects.fault(project):
                    found, batch = await self.refresh(project, some, urgency, run=run)
                    judged.update(found)
                    related.add(batch.related)
                    return
                changed = self._ingest.unreachable(some)
            except RateLimited:
                raise
            except GitHubError as error:
                if isinstance(error, NotFound) and not self._projects.watched(project):
                    changed = self._ingest.summaries((Issue(ref, Fate.UNREADABLE) for ref in some), ticket)
                else:
                    changed = self._ingest.unreachable(some)
            judged.update(self._cache.commit(changed, urgent=urgency <= Urgency.PICK))

        await asyncio.gather(*(from_one(project, some) for project, some in by_project(wanted).items()))
        return judged, related

    async def complete(self, refs: Iterable[Ref], urgency: Urgency) -> None:
        """Read whatever the verdicts on these Issues still lack."""
        graph, undecided = self._cache.graph, set(refs)
        asked: Counter[Ref] = Counter()
        while undecided := undecided & graph.undecided:
            wanted: dict[Ref, bool] = {}
            for ref in undecided:
                for other, in_full in (graph.verdicts[ref].unread or {}).items():
                    wanted[other] = in_full or wanted.get(other, False)
            # An answer is thrown away if a change overtakes it. If that goes on, the sweep takes it up.
            if all(asked[ref] >= MOST_TRIES for ref in wanted):
                return
            asked.update(wanted.keys())
            undecided |= (await self.insist(wanted, urgency))[0]

    async def _read(
        self,
        project: str,
        full: list[Ref],
        summarised: list[int],
        urgency: Urgency,
        run: Ref | None,
        every_mention: bool,
    ) -> IssueBatch | None:
        """None if it must be asked in parts."""
        since = {ref.number: self._ledger(ref).events.at for ref in full}
        issues, hostler = self._projects.issues(project, urgency), await self._projects.hostler()
        read = partial(issues.read, since, summarised, self._projects.vocabulary, hostler, run)
        try:
            batch = await caught_up(
                # The cache knows the older mentions, except those from a Project that it has not read.
                partial(read, every_mention=every_mention or (bool(run) and self._projects.has_unread())),
                lambda batch: bool(batch.late) or any(map(self._ingest.is_behind, batch.snapshots)),
                self._clock,
            )
        except Unavailable as error:
            if _is_too_large(error, full, summarised):
                return None
            raise
        if batch.late:
            raise Unavailable(200, f"GitHub has {batch.late[0]}, but would not show it just now")
        if batch.project != project and project in self._projects.watches:
            raise Moved(301, f"{project} is now {batch.project}", "")
        return batch

    async def _take(
        self, batch: IssueBatch, ticket: int, urgency: Urgency, keep: bool, parse_all: bool
    ) -> set[Ref]:
        kept: list[tuple[Snapshot, Links]] = []
        for seen in batch.snapshots:
            links = await (
                self.links.parse(seen.body, seen.issue.ref)
                if parse_all
                else self.links.of_snapshot(seen, urgency)
            )
            if keep or links.blocks or seen.history.labels & STATES or seen.issue.ref in self._cache.issues:
                kept.append((seen, links))
            else:
                self._ingest.passed_over(seen.issue.ref)
        hostler = await self._projects.hostler()
        writers, memories, _ = await asyncio.gather(
            self._writers.among(batch.project, self._actors(kept, urgency), urgency),
            asyncio.gather(*(self._recall(seen, urgency) for seen, _ in kept)),
            self._read_ahead(kept, urgency),
        )
        changed = self._ingest.summaries(batch.summaries, ticket)
        if self._projects.watched(batch.project):
            for (seen, links), recalled in zip(kept, memories, strict=True):
                changed |= self._ingest.snapshot(seen, links, Evidence(hostler, writers, recalled), ticket)
        return self._cache.commit(changed, urgent=urgency <= Urgency.PICK)

    def _ledger(self, ref: Ref) -> Ledger:
        details = self._cache.details(ref)
        return details.ledger if details else Ledger()

    def _actors(self, kept: Collection[tuple[Snapshot, Links]], urgency: Urgency) -> dict[str, float]:
        """Everyone whose write access matters, with the time of their latest act."""
        actors: dict[str, float] = {}
        for seen, links in kept:
            details = self._cache.details(seen.issue.ref)
            acts = [
                (e.actor, e.at)
                for e in self._ledger(seen.issue.ref).unread(seen.history)
                if e.needs_write_access
            ]
            if (links.blocks or links.parent) and (not details or details.by_writer is None):
                acts.append((seen.history.author, seen.created))
            if self._is_about_to_start(seen, urgency):
                acts += [(commenter, 0) for commenter in seen.commenters]
            for actor, at in acts:
                actors[actor] = max(at, actors.get(actor, 0))
        return actors

    def _is_about_to_start(self, seen: Snapshot, urgency: Urgency) -> bool:
        """Then what its start will need is asked for now, beside the other questions and not after them."""
        newly_labelled = Label.READY in seen.history.labels and not self._ledger(seen.issue.ref).approval
        return urgency <= Urgency.PICK and seen.issue.open and newly_labelled

    async def _read_ahead(self, kept: Collection[tuple[Snapshot, Links]], urgency: Urgency) -> None:
        unknown = {
            ref: False
            for seen, links in kept
            if self._is_about_to_start(seen, urgency) and len(links.blocked_by) <= MOST_BLOCKERS
            for ref in links.blocked_by
            if ref not in self._cache.issues
        }
        await self.insist(unknown, urgency)

    async def _recall(self, seen: Snapshot, urgency: Urgency) -> Recalled:
        if seen.hostler_commented and not self._cache.details(seen.issue.ref):
            return await self._publisher.recall(seen.issue.ref, urgency)
        return Recalled()
