"""The pre-selection check: rereads an Issue, its blockers and its plans just before it starts."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, islice

from frontier.background import Background
from frontier.cache import IssueCache
from frontier.github.budget import Urgency
from frontier.github.errors import GitHubError, NotFound, Unavailable
from frontier.github.issues import Mention, RelatedIssues, RunInputs
from frontier.projects import Projects
from frontier.reader import Reader, Wanted, by_project
from frontier.refresh import RefreshBatcher, finished
from frontier.reports import Brief, Comment, Delivered
from frontier.rules.issue import Fate
from frontier.rules.issue_status import IssueStatus
from frontier.rules.refs import Ref
from frontier.writers import Writers

RIVALS_WEIGHED = 500
RIVALS_REFRESHED = 50
RIVALS_IN_FULL = 5
RIVAL_PROJECTS = 4
RIVAL_DEADLINE = 0.5


class PreselectionCheck:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        reader: Reader,
        writers: Writers,
        refresher: RefreshBatcher,
        background: Background,
    ) -> None:
        self._projects = projects
        self._cache = cache
        self._reader = reader
        self._writers = writers
        self._refresher = refresher
        self._background = background
        self._overdue: Counter[str] = Counter()

    async def run(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> Brief:
        watch, needed = self._projects.require(ref.project), self._needed(ref)
        rivals = by_project(
            {other: full for other, full in self._rivals(ref, outranks).items() if other not in needed}
        )
        here = {other: full for other, full in needed.items() if other.project == ref.project}
        elsewhere = {other: full for other, full in needed.items() if other not in here}
        here |= rivals.pop(ref.project, {})
        optional = {
            self._background.spawn(self._refresh_rivals(project, wanted), f"rivals in {project}"): project
            for project, wanted in islice(rivals.items(), RIVAL_PROJECTS)
        }
        earlier, began = self._refresher.under_way(), self._background.clock.now()
        try:
            (judged, batch), (others, around) = await asyncio.gather(
                self._reader.refresh(ref.project, here, Urgency.PICK, run=ref),
                self._reader.insist(elsewhere, Urgency.PICK, run=ref),
            )
            # A look takes two round trips to this one, and one that is slower is not waited for.
            await finished(earlier, timeout=min(self._background.clock.now() - began, RIVAL_DEADLINE))
            around.add(batch.related)
            unheard = await self._follow_up(ref, needed, {ref, *judged, *others}, around)
            comments = await self._comments(ref, batch.run_inputs) if batch.run_inputs else ()
        except GitHubError as error:
            self._projects.failed(ref.project, error)
            raise
        for other in unheard:
            if not self._is_readable(other.project):
                raise Unavailable(None, f"it may have to wait for {other}, whose Project is not yet read")
        await self._await_rivals(optional)
        seen, run_inputs = (
            next((each for each in batch.snapshots if each.issue.ref == ref), None),
            batch.run_inputs,
        )
        if not (seen and run_inputs):
            raise NotFound(404, f"{ref} was deleted or transferred")
        branches = run_inputs.branches
        return Brief(
            title=seen.issue.title,
            body=seen.body,
            comments=comments,
            delivered=self._delivered(ref, around.deliveries),
            base_branch=branches.target or branches.base or run_inputs.default_branch or watch.default_branch,
            base_sha=run_inputs.target_sha,
            branch_sha=run_inputs.branch_sha,
            branches=branches,
            setup_sha=run_inputs.base_sha if branches.target else None,
            settings_blob=run_inputs.settings_blob,
            has_open_pull=run_inputs.has_open_pull,
            taken_by=run_inputs.taken_by,
        )

    def _needed(self, ref: Ref) -> dict[Ref, bool]:
        """The candidate first, which is how the query knows it."""
        if not (verdict := self._cache.graph.verdicts.get(ref)):
            return {ref: True}
        return {ref: True} | dict.fromkeys(verdict.rests_on, False) | dict.fromkeys(verdict.plans, True)

    async def _follow_up(self, ref: Ref, read: Wanted, judged: set[Ref], around: RelatedIssues) -> list[Ref]:
        """A link that has only just been found may lead to an Issue that was last read long ago, or never."""
        unheard: list[Ref] = []
        late: Wanted = {}
        while True:
            later, more = await self._reader.insist(late, Urgency.PICK, run=ref)
            around.add(more)
            await self._reader.complete(judged | later, Urgency.PICK)
            needed = self._needed(ref)
            for named in [each for each, full in needed.items() if full and each in around.mentions]:
                unheard += await self._unheard(named, around.mentions.pop(named), children=named == ref)
            needed |= {other: True for other in unheard if self._is_readable(other.project)}
            late = {other: full for other, full in needed.items() if other not in read or full > read[other]}
            if not late:
                return unheard
            read = {**read, **late}

    async def _unheard(self, ref: Ref, mentions: dict[Ref, Mention], *, children: bool) -> list[Ref]:
        """The Issues that say that they block it, or are its `children`, of which the cache has no word."""
        known, found = self._cache.graph.known, []
        heard = known.said_to_block.get(ref, ())
        for other, (author, body) in mentions.items():
            watch = self._projects.watched(other.project)
            if watch and not watch.absent and other not in heard:
                links = await self._reader.links.unless_by_stranger(body, other, author, Urgency.PICK)
                new_child = children and other not in known.named_children.get(ref, ())
                # Only its history can tell whether a writer has approved a stranger's long text.
                if links is None or ref in links.blocks or (new_child and ref == links.parent):
                    found.append(other)
        return found

    def _is_readable(self, project: str) -> bool:
        watch = self._projects.watched(project)
        return bool(watch and watch.synced and not self._projects.fault(project))

    def _rivals(self, ref: Ref, outranks: Callable[[IssueStatus], bool]) -> dict[Ref, bool]:
        """The blocked Issues that would go first if they were free, and what they wait for."""
        if not self._projects.client(ref.project).spare(Urgency.SWEEP):
            return {}
        blocked, wanted = self._cache.blocked, {}
        nearest_first = chain(
            blocked.get(ref.project, {}).values(),
            *(
                issue_statuses.values()
                for project, issue_statuses in blocked.items()
                if project != ref.project
            ),
        )
        rivals = (each for each in islice(nearest_first, RIVALS_WEIGHED) if not each.veto and outranks(each))
        for place, rival in enumerate(islice(rivals, RIVALS_REFRESHED)):
            if place < RIVALS_IN_FULL:
                wanted[rival.ref] = True
            for blocker in self._cache.graph.verdicts[rival.ref].blockers:
                if blocker.fate is not Fate.DONE and len(wanted) < RIVALS_REFRESHED:
                    wanted.setdefault(blocker.ref, False)
        return {
            other: full
            for other, full in wanted.items()
            if not (self._projects.fault(other.project) or self._overdue[other.project])
        }

    async def _refresh_rivals(self, project: str, wanted: Wanted) -> None:
        with suppress(GitHubError):
            await self._reader.complete(
                (await self._reader.refresh(project, wanted, Urgency.PICK))[0], Urgency.PICK
            )

    async def _await_rivals(self, refreshes: dict[asyncio.Task[None], str]) -> None:
        """A Project that keeps one pick waiting is left out of the next, until it has answered."""
        if refreshes:
            for task in (await asyncio.wait(refreshes, timeout=RIVAL_DEADLINE))[1]:
                self._overdue[refreshes[task]] += 1
                task.add_done_callback(lambda done: self._overdue.subtract([refreshes[done]]))

    async def _comments(self, ref: Ref, run_inputs: RunInputs) -> tuple[Comment, ...]:
        people = {who: 0.0 for each in run_inputs.comments for who in (each.author, each.editor)}
        writers = await self._writers.among(ref.project, people, Urgency.PICK)
        return tuple(
            Comment(each.id, ref, False, each.author, True, each.body, each.created)
            for each in run_inputs.comments
            if each.author in writers and each.editor in writers
        )

    def _delivered(self, ref: Ref, summaries: dict[Ref, str | None]) -> tuple[Delivered, ...]:
        verdict = self._cache.graph.verdicts.get(ref)
        return tuple(
            Delivered(blocker.ref, self._cache.issues[blocker.ref].title, summary)
            for blocker in (verdict.blockers if verdict else ())
            if blocker.fate is Fate.DONE and (summary := summaries.get(blocker.ref)) is not None
        )
