"""Writes GitHub's answers into the cache. Reads are numbered, so an old answer never replaces a newer."""

from collections.abc import Collection, Container, Iterable
from dataclasses import replace
from typing import NamedTuple

from frontier.cache import IssueCache
from frontier.github.issues_shapes import Snapshot
from frontier.rules.dependencies import Links
from frontier.rules.history import Ledger, brought_up_to_date
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.labels import NONE, STATES, Label
from frontier.rules.readiness import MOST_BLOCKERS
from frontier.rules.refs import Ref
from frontier.rules.status import Recalled


class Evidence(NamedTuple):
    """What had to be asked before a Snapshot could be understood."""

    hostler: str
    writers: Container[str]
    recalled: Recalled


class IssueIngest:
    def __init__(self, cache: IssueCache) -> None:
        self.outdated: set[Ref] = set()
        """Issues to read again in full at the next sweep."""
        self._cache = cache
        self._tickets = 0
        self._tidied_at = 0
        self._summarised: dict[Ref, int] = {}
        self._read: dict[Ref, int] = {}
        self._written: dict[Ref, tuple[int, Label]] = {}

    def ticket(self) -> int:
        """Taken before a read is sent."""
        self._tickets += 1
        return self._tickets

    def passed_over(self, ref: Ref) -> None:
        """It changed and was of no interest. A read already under way must not bring back its past."""
        self._summarised[ref] = self.ticket()

    def wrote(self, ref: Ref, added: Label, removed: Label) -> None:
        if details := self._cache.details(ref):
            details.labels = details.labels & ~removed | added
            details.ledger.handled |= bool(added & STATES)
            details.ledger.lent |= Label.NEXT in added and Label.NEXT not in details.ledger.modifiers
            self._written[ref] = self.ticket(), self._written.get(ref, (0, NONE))[1] | added | removed

    def closed(self, ref: Ref, fate: Fate) -> set[Ref]:
        """Hostler has just closed it. That holds even if the read after it failed, or lagged behind."""
        known = self._cache.issues.get(ref)
        return self.summaries([replace(known, fate=fate)] if known and known.open else [], self.ticket())

    def summaries(self, seen: Iterable[Issue], ticket: int) -> set[Ref]:
        """Returns those that changed."""
        changed = set()
        for issue in seen:
            if self._summarised.get(issue.ref, 0) > ticket:
                continue
            self._summarised[issue.ref] = ticket
            if known := self._cache.issues.get(issue.ref):
                issue.details, issue.title = known.details, issue.title or known.title
                if known.details and known.fate != issue.fate:
                    self.outdated.add(issue.ref)
            if issue != known:
                self._cache.put(issue)
                changed.add(issue.ref)
        return changed

    def is_behind(self, seen: Snapshot) -> bool:
        """Whether a label has changed and the history does not yet say who changed it."""
        known = self._cache.details(seen.issue.ref)
        return bool(seen.history.unexplained() & (known.labels ^ seen.history.labels if known else ~NONE))

    def snapshot(self, seen: Snapshot, links: Links, evidence: Evidence, ticket: int) -> set[Ref]:
        ref = seen.issue.ref
        if self._read.get(ref, 0) > ticket:
            return set()
        self._read[ref] = ticket
        changed = self.summaries([seen.issue, *seen.blockers, *seen.children, *seen.pulls], ticket)
        issue = self._cache.issues.get(ref, seen.issue)
        overtaken = ref not in self._cache.issues or issue.fate != seen.issue.fate
        (self.outdated.add if overtaken or self.is_behind(seen) else self.outdated.discard)(ref)
        details = _details(issue.details, self._with_own_writes(seen, issue.details, ticket), links, evidence)
        if details != issue.details:
            issue.details = details
            self._cache.put(issue)
            changed.add(ref)
        return changed

    def unreachable(self, refs: Collection[Ref]) -> set[Ref]:
        """What cannot be read holds whatever waits for it."""
        changed = set(refs) - self._cache.unreachable
        for ref in changed:
            self._cache.put(
                replace(self._cache.issues.get(ref, Issue(ref, Fate.UNREADABLE)), unreachable=True)
            )
        return changed

    def tidy(self) -> None:
        """No read lasts from one tidying to the next."""
        old, self._tidied_at = self._tidied_at, self._tickets
        self._summarised = {ref: ticket for ref, ticket in self._summarised.items() if ticket > old}
        self._read = {ref: ticket for ref, ticket in self._read.items() if ticket > old}
        self._written = {ref: write for ref, write in self._written.items() if write[0] > old}
        self.outdated = {ref for ref in self.outdated if ref.project in self._cache.graph.known.watched}

    def _with_own_writes(self, seen: Snapshot, known: Details | None, ticket: int) -> Snapshot:
        written_at, written = self._written.get(seen.issue.ref, (0, NONE))
        if not known or written_at < ticket:
            self._written.pop(seen.issue.ref, None)
            return seen
        labels = seen.history.labels & ~written | known.labels & written
        return seen._replace(history=seen.history._replace(labels=labels))


def _details(known: Details | None, seen: Snapshot, links: Links, evidence: Evidence) -> Details:
    history, recalled = seen.history, evidence.recalled
    ledger = brought_up_to_date(
        known.ledger if known else None, history, evidence.writers, evidence.hostler, recalled.grant
    )
    before = known or Details(
        Ledger(), seen.created, NONE, was_plan=recalled.plan, plan_branch=recalled.plan_branch
    )
    by_writer = before.by_writer
    if (links.blocks or links.parent) and by_writer is None:
        by_writer = history.author in evidence.writers
    is_trusted = ledger.vouched or (by_writer and not ledger.tampered_at)
    return replace(
        before,
        ledger=ledger,
        labels=history.labels,
        by_writer=by_writer,
        linked=tuple(sorted(blocker.ref for blocker in seen.blockers)),
        written=links.blocked_by[: MOST_BLOCKERS + 1],
        cites=links.cites[-MOST_BLOCKERS:],
        order=links.order,
        blocks=links.blocks if is_trusted else (),
        # A stranger's edit neither makes another Issue a plan nor turns a plan into work.
        named_parent=links.parent if is_trusted else before.named_parent,
        children=tuple(sorted(child.ref for child in seen.children)),
        hidden_blockers=seen.hidden_blockers,
        hidden_children=seen.hidden_children,
        assignees=seen.assignees,
        pulls=tuple(sorted(pull.ref for pull in seen.pulls)),
    )
