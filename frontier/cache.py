"""The cache of Issues: stores them, works out each one's IssueStatus, and reports when that changes."""

from collections.abc import Callable, Collection, Iterable

from frontier.clock import Clock
from frontier.projects import Projects
from frontier.rules.conclusion import UNADOPTED, is_bystander, status_of
from frontier.rules.graph import DependencyGraph
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import IssueStatus
from frontier.rules.readiness import READING
from frontier.rules.refs import Ref
from frontier.storage import Storage

DAY = 86400
LINGER = 300
OnChange = Callable[[Collection[Ref], Collection[Ref], bool], None]
"""Takes the Issues that were judged, those whose IssueStatus changed, and whether someone is waiting."""


class IssueCache:
    def __init__(self, storage: Storage, projects: Projects, clock: Clock, on_change: OnChange) -> None:
        self.graph = DependencyGraph()
        self.issues = self.graph.known.issues
        self.issue_statuses: dict[str, dict[int, IssueStatus]] = {}
        self.blocked: dict[str, dict[int, IssueStatus]] = {}
        """The approved ones that are held."""
        self.unreachable: set[Ref] = set()
        self._storage = storage
        self._projects = projects
        self._clock = clock
        self._on_change = on_change
        self._by_project: dict[str, set[Ref]] = {}
        self._lingering: dict[Ref, float] = {}

    def load(self) -> None:
        for name in self._projects.watches:
            self._note_watch(name)
        for issue in self._storage.issues():
            self.put(issue)
            if issue.details and issue.details.ledger.approved_at:
                self.linger(issue.ref)  # its end may have been stored and not yet acted on
        self._conclude(self.graph.update(self.issues), urgent=False)

    def issue_status(self, ref: Ref) -> IssueStatus | None:
        issue_statuses = self.issue_statuses.get(ref.project)
        return issue_statuses.get(ref.number) if issue_statuses else None

    def details(self, ref: Ref) -> Details | None:
        issue = self.issues.get(ref)
        return issue.details if issue else None

    def refs(self, project: str) -> Collection[Ref]:
        return self._by_project.get(project, ())

    def outside(self) -> list[Issue]:
        """The Issues in unwatched repositories that some verdict rests on."""
        elsewhere = [
            refs for project, refs in self._by_project.items() if not self._projects.watched(project)
        ]
        return [self.issues[ref] for refs in elsewhere for ref in refs if self.graph.resting_on(ref)]

    def touched_by_pull(self, pull: Ref) -> dict[Ref, bool]:
        """What to read when a pull request changes: itself, and in full the Issues here that it vetoes."""
        if pull not in self.issues:
            return {}
        nearby = [ref for ref in self.graph.resting_on(pull) if ref.project == pull.project]
        return {pull: False} | {ref: True for ref in nearby if pull in self.graph.verdicts[ref].rival_pulls}

    def linger(self, ref: Ref) -> None:
        """Give it an IssueStatus for a while, even with no Approval and no label."""
        self._lingering[ref] = self._clock.now() + LINGER

    def put(self, issue: Issue) -> None:
        """To be followed by `commit`."""
        self.issues[issue.ref] = issue
        self._by_project.setdefault(issue.ref.project, set()).add(issue.ref)
        (self.unreachable.add if issue.unreachable else self.unreachable.discard)(issue.ref)

    def commit(self, changed: Collection[Ref], *, urgent: bool, also: Iterable[Ref] = ()) -> set[Ref]:
        """Store the changed Issues and judge what rests on them. Returns all that were judged."""
        self._storage.save_issues(self.issues[ref] for ref in changed if ref in self.issues)
        judged = self.graph.update(changed).union(also)
        self._conclude(judged, urgent)
        return judged

    def rejudge(self, project: str) -> None:
        """After it was found, adopted or released."""
        self._note_watch(project)
        self._conclude(self.graph.update(self.refs(project)), urgent=False)

    def forget(self, project: str) -> None:
        self._note_watch(project)
        self.commit(self._drop(list(self.refs(project))), urgent=False)

    def rename(self, old: str, new: str) -> list[Ref]:
        """Returns what is to be committed, once the listener knows the new name."""
        before = [*self.refs(old), *self.refs(new)]
        self._drop(list(self.refs(new)))  # glances from before the name was known to be this Project's
        moved = [self._take(ref) for ref in list(self.refs(old))]
        changed = [issue for issue in (*self.issues.values(), *moved) if issue.follow_rename(old, new)]
        for issue in changed:
            self.put(issue)
        for ref in before:
            if self._lingering.pop(ref, None) and ref.project == old:
                self.linger(Ref(new, ref.number))
        self._note_watch(old)
        self._note_watch(new)
        return before + [issue.ref for issue in changed]

    def tidy(self, busy: Callable[[Ref], bool]) -> None:
        """Let go of what nothing rests on any more."""
        now = self._clock.now()
        faded = [ref for ref, until in self._lingering.items() if until <= now and not busy(ref)]
        for ref in faded:
            del self._lingering[ref]
        self._conclude(faded, urgent=False, fading=True)
        spent = [ref for ref, issue in self.issues.items() if self._is_spent(issue) and not busy(ref)]
        self.graph.update(self._drop(spent))

    def _is_spent(self, issue: Issue) -> bool:
        if self.graph.resting_on(issue.ref) or issue.ref in self._lingering:
            return False
        if not issue.details:
            return True
        # One that blocks others and was not completed holds them whenever they are approved.
        return not issue.open and (issue.fate is not Fate.NOT_PLANNED or not issue.details.blocks)

    def _take(self, ref: Ref) -> Issue:
        self._by_project[ref.project].remove(ref)
        if not self._by_project[ref.project]:
            del self._by_project[ref.project]
        self.unreachable.discard(ref)
        return self.issues.pop(ref)

    def _drop(self, refs: list[Ref]) -> list[Ref]:
        with self._storage.transaction():
            for ref in refs:
                self._take(ref)
                self._storage.drop_issue(ref)
        return refs

    def _note_watch(self, project: str) -> None:
        if watch := self._projects.watched(project):
            self.graph.known.watched[project] = 0 if watch.adopted else watch.since - DAY
        else:
            self.graph.known.watched.pop(project, None)

    def _conclude(self, judged: Collection[Ref], urgent: bool, fading: bool = False) -> None:
        changed, recount = [], False
        self._storage.save_issues([self.issues[ref] for ref in judged if self._time_the_wait(ref)])
        for ref in judged:
            before, details = self.issue_status(ref), self.details(ref)
            if not before and details and is_bystander(details) and ref not in self._lingering:
                continue
            after = self._status_now(ref)
            if after and not (after.approval or after.state):
                if before and not fading and ref not in self._lingering:
                    self.linger(ref)
                after = after if ref in self._lingering else None
            if before != after:
                changed.append(ref)
                _file(self.issue_statuses, ref, after)
                _file(self.blocked, ref, after if after and after.approval and after.held else None)
                recount |= self._projects.count_unadopted(ref, bool(after and after.held is UNADOPTED))
        if recount:
            self._projects.changed()
        self._on_change(judged, changed, urgent)

    def conclusion(self, ref: Ref) -> IssueStatus | None:
        """Its IssueStatus, or the one that it would have if it were of any interest."""
        return self.issue_status(ref) or self._status_now(ref)

    def _status_now(self, ref: Ref) -> IssueStatus | None:
        issue, watch = self.issues.get(ref), self._projects.watched(ref.project)
        # Until a Project is read whole, an Issue not yet seen may block this one or make it a plan.
        if issue and issue.details and watch and watch.synced:
            return status_of(issue, issue.details, self.graph, watch.url)
        return None

    def _time_the_wait(self, ref: Ref) -> bool:
        """Returns whether it has just begun or ceased to wait."""
        details = self.details(ref)
        if not details or not details.ledger.approval or ref not in self.graph.verdicts:
            return False
        held = self.graph.held(ref)
        if held is READING or details.waiting == bool(held):
            return False
        details.waiting, details.freed_at = bool(held), 0 if held else self._clock.now()
        return True


def _file(by_project: dict[str, dict[int, IssueStatus]], ref: Ref, issue_status: IssueStatus | None) -> None:
    if issue_status:
        by_project.setdefault(ref.project, {})[ref.number] = issue_status
    elif ref.project in by_project:
        by_project[ref.project].pop(ref.number, None)
