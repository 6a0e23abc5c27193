"""The hourly audit, for changes that no webhook or sweep shows and for blockers in unwatched repositories."""

import heapq
import zlib
from contextlib import suppress

from frontier.cache import IssueCache
from frontier.clock import Clock
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError, Unavailable
from frontier.github.issues_rest import IssuePage
from frontier.projects import Projects
from frontier.reader import Reader
from frontier.rules.issue import VANISHED, Issue
from frontier.rules.refs import Ref
from frontier.storage import Watch

PERIOD = 58 * 60
POLLED = 20
"""How many blockers in unwatched repositories each sweep asks about. The audit covers the rest."""
UNAPPROVED_HOPS = 8


class Audit:
    def __init__(self, projects: Projects, cache: IssueCache, reader: Reader, clock: Clock) -> None:
        self._projects = projects
        self._cache = cache
        self._reader = reader
        self._clock = clock
        self._etags: dict[Ref, str | None] = {}

    def is_due(self, watch: Watch) -> bool:
        if not watch.audit_at:
            # Spread out, so that Projects found together are not audited together.
            spread = zlib.crc32(watch.name.encode()) % (PERIOD // 2)
            watch.audit_at = min(watch.since + PERIOD, self._clock.now() + PERIOD) - spread
            self._projects.save(watch)
        return watch.audit_at <= self._clock.now() and self._projects.client(watch.name).spare(Urgency.AUDIT)

    async def run(self, watch: Watch) -> None:
        project, graph, began = watch.name, self._cache.graph, self._clock.now()
        refs = list(self._cache.refs(project))
        wanted = {
            ref: in_full for ref in refs if (in_full := self._need(self._cache.issues[ref])) is not None
        }
        repository = self._projects.repository(project, Urgency.AUDIT)
        page: IssuePage | None = await repository.open_issues(self._projects.settings().labels.ready)
        while page:
            labelled = [Ref(project, item.number) for item in page.items or () if not item.is_pull]
            wanted |= {ref: True for ref in labelled if self._is_unproven(ref)}
            page = await repository.after(page)
        judged, _ = await self._reader.refresh(project, wanted, Urgency.AUDIT)
        outside = {
            other: False
            for ref in refs
            if ref in graph.verdicts
            for other in graph.verdicts[ref].rests_on
            if other in self._cache.issues and not self._projects.watched(other.project)
        }
        judged |= (await self._reader.insist(outside, Urgency.AUDIT))[0]
        await self._reader.complete(judged, Urgency.AUDIT)
        watch.audit_at = began + PERIOD
        self._projects.save(watch)

    async def poll_outside(self) -> None:
        """An unchanged blocker answers 304, which is not charged."""
        outside = [issue for issue in self._cache.outside() if issue.fate not in VANISHED]
        polled = heapq.nsmallest(POLLED, outside, key=lambda issue: (not issue.open, issue.ref))
        self._etags = {issue.ref: self._etags.get(issue.ref) for issue in polled}
        for issue in polled:
            if self._projects.client(issue.ref.project).spare(Urgency.AUDIT):
                with suppress(Unavailable):
                    await self._poll(issue)

    async def explore(self, refs: set[Ref]) -> None:
        """Read unapproved blockers and children in full, a few hops deep, to find cycles and decisions."""
        for _ in range(UNAPPROVED_HOPS):
            wanted = {other: True for ref in refs for other in self._unexplored(ref)}
            if not wanted:
                return
            await self._reader.insist(wanted, Urgency.SWEEP)
            refs = set(wanted)

    def leads_further(self, ref: Ref) -> bool:
        issue_status = self._cache.issue_status(ref)
        return bool(issue_status and issue_status.approval and issue_status.held and self._unexplored(ref))

    def _unexplored(self, ref: Ref) -> list[Ref]:
        verdict = self._cache.graph.verdicts.get(ref)
        linked = [*(each.ref for each in verdict.blockers), *verdict.children] if verdict else []
        return list(filter(self._is_unexplored, linked))

    def _is_unexplored(self, ref: Ref) -> bool:
        issue, watch = self._cache.issues.get(ref), self._projects.watched(ref.project)
        if not (watch and watch.synced) or self._projects.fault(ref.project):
            return False
        return not issue or (issue.open and not issue.is_pull and not issue.details)

    def _is_unproven(self, ref: Ref) -> bool:
        details = self._cache.details(ref)
        return not (details and details.ledger.approval and self._cache.issue_status(ref))

    def _need(self, issue: Issue) -> bool | None:
        """Whether to read it in full, at a glance, or not at all."""
        graph, details = self._cache.graph, issue.details
        dependents = graph.resting_on(issue.ref)
        if details and issue.open:
            is_plan = any(issue.ref in graph.verdicts[ref].plans for ref in dependents)
            if graph.known.approval(issue) or is_plan:
                return True
        return False if dependents or (details and issue.open and not graph.known.is_dormant(issue)) else None

    async def _poll(self, issue: Issue) -> None:
        ref, etag, changed = issue.ref, None, True
        try:
            known = self._etags[ref]
            reply = await self._projects.repository(ref.project, Urgency.AUDIT).issue(ref.number, known)
            etag = reply.etag or known
            changed = reply.status != 304 and not (issue.open and reply.data["state"] == "open")
        except Unavailable:
            raise
        except GitHubError:
            pass  # reading it again finds out what became of it
        if changed:
            await self._reader.complete(
                (await self._reader.insist({ref: False}, Urgency.AUDIT))[0], Urgency.AUDIT
            )
        self._etags[ref] = etag
