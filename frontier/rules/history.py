"""Replays an Issue's events to find who approved it, and which holds and priorities count."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

from frontier.rules.issue_status import Approval, State, Why
from frontier.rules.labels import (
    APPROVED,
    BOOSTS,
    HUMANS,
    MODIFIERS,
    NONE,
    RESTRAINTS,
    STATES,
    Label,
    state_of,
)

CLAIMS = Label.IN_PROGRESS | Label.IN_REVIEW | Label.NEEDS_INFO
REOPENED = Why("reopened", "closing the Issue withdrew its approval")


class EventKind(Enum):
    LABELED = auto()
    UNLABELED = auto()
    CLOSED = auto()
    REOPENED = auto()
    RENAMED = auto()
    GRANTED = auto()
    EDITED = auto()


class TimelineEvent(NamedTuple):
    at: float
    act: EventKind
    actor: str
    label: Label = NONE

    @property
    def needs_write_access(self) -> bool:
        return bool(self.label & (Label.READY | MODIFIERS)) or self.act in (
            EventKind.RENAMED,
            EventKind.EDITED,
        )


class Cursor(NamedTuple):
    """How far a list of events has been read. GitHub's times are whole seconds, so ties are counted."""

    at: float = 0
    ties: int = 0

    def beyond(self, events: Sequence[TimelineEvent]) -> list[TimelineEvent]:
        tied = [event for event in events if event.at == self.at]
        return tied[self.ties :] + [event for event in events if event.at > self.at]

    def past(self, events: Sequence[TimelineEvent]) -> "Cursor":
        newest = max((event.at for event in events), default=0)
        return max(self, Cursor(newest, sum(event.at == newest for event in events)))


START = Cursor()


class IssueHistory(NamedTuple):
    """Each list is oldest first."""

    author: str
    labels: Label
    events: Sequence[TimelineEvent]
    edits: Sequence[TimelineEvent]

    def unexplained(self) -> Label:
        """The labels that are there, or not there, against what the events say."""
        told = NONE
        for event in self.events:
            told = told | event.label if event.act is EventKind.LABELED else told & ~event.label
        return told ^ self.labels


@dataclass(slots=True)
class Ledger:
    """The sum of the history read so far and of Hostler's own decisions. Labels are made to match it."""

    events: Cursor = START
    edits: Cursor = START
    approval: Approval | None = None
    granted: bool = False
    """The Approval came from a command, so no label event proves it."""
    approved_at: float = 0
    """The latest Approval's time, even if it has ended."""
    refusal: Why | None = None
    """Why there is no Approval, where the person who added the label would not know."""
    claim: State | None = None
    showing: Label = NONE
    """The labels that stand for the Approval. A person who removes the last one withdraws it."""
    closed: bool = False
    labelled_at: float = 0
    """When a person last added a state label."""
    handled: bool = False
    """Hostler has worked with the Issue, so it is no forgotten backlog."""
    tampered_at: float = 0
    """When a non-writer last changed the text."""
    vouched: bool = False
    """No non-writer has changed the text since it was approved."""
    modifiers: Label = NONE
    """Those that count, which a non-writer's change to a label may not."""
    asked: Label = NONE
    """Modifiers set or cleared through Hostler, and not yet published."""
    lent: bool = False
    """`priority-next` is there because a dependent is urgent."""

    def grant(self, by: str, at: float, as_of: float | None = None) -> None:
        """Approve by command, the text as it stood at `as_of` or else as it was last read."""
        if as_of is not None and self.tampered_at >= int(as_of):
            self.withdraw(_edited("someone"))
        elif not self.closed:
            self._approve(by, at)
            self.granted = self.handled = True

    def withdraw(self, refusal: Why | None = None) -> None:
        self.approval, self.granted, self.refusal = None, False, refusal
        if self.claim is not State.READY_FOR_HUMAN:
            self.claim = None

    def set_claim(self, state: State | None) -> None:
        if state is State.READY_FOR_HUMAN:
            self.withdraw()
        if state or self.claim is not State.READY_FOR_HUMAN:
            self.claim = None if state in (State.READY, State.BLOCKED) else state
        self.handled |= state is not None

    def ask(self, among: Label, wanted: Label) -> None:
        self.modifiers = self.modifiers & ~among | wanted
        self.asked |= among

    def unread(self, history: IssueHistory) -> list[TimelineEvent]:
        return self.events.beyond(history.events) + self.edits.beyond(history.edits)

    def _approve(self, by: str, at: float) -> None:
        # Two Approvals within one second must still differ.
        self.approved_at = max(at, round(self.approved_at + 0.001, 3))
        self.approval = Approval(by, self.approved_at)
        self.granted, self.refusal, self.vouched = False, None, True
        if self.claim in (State.NEEDS_INFO, State.READY_FOR_HUMAN):
            self.claim = None

    def _follow(self, event: TimelineEvent, by_writer: bool) -> None:
        if event.act is EventKind.GRANTED:
            self.approval, self.approved_at = Approval(event.actor, event.at), event.at
            self.granted = self.handled = self.vouched = True
            self.refusal = None
        elif event.act in (EventKind.CLOSED, EventKind.REOPENED):
            self.closed, self.claim = event.act is EventKind.CLOSED, None
            self.withdraw(REOPENED if self.approval else self.refusal)
            self.ask(Label.NEXT if self.approved_at else NONE, NONE)
        elif event.act in (EventKind.RENAMED, EventKind.EDITED):
            if not by_writer:
                self.tampered_at, self.vouched = event.at, False
                if self.approval:
                    self.withdraw(_edited(event.actor))
        elif event.label & MODIFIERS:
            self._modified(event, by_writer)
        elif event.label and event.act is EventKind.LABELED:
            self._state_added(event, by_writer)
        elif event.label:
            self._state_removed(event.label)

    def _state_added(self, event: TimelineEvent, by_writer: bool) -> None:
        if not self.approval or (by_writer and event.label is Label.READY):
            self.labelled_at = event.at
        if event.label & HUMANS:
            self.showing &= ~event.label
            self.withdraw()
        elif event.label is not Label.READY:
            return
        elif self.approval and not by_writer:
            pass
        elif not by_writer:
            self.refusal = Why("not_a_writer", f"`{event.actor}`, who added the label, has no write access")
        elif self.closed:
            self.refusal = Why("reopened", "the label was added while the Issue was closed")
        elif self.tampered_at > event.at:
            self.withdraw(_edited("someone"))
        else:
            if not self.approval or self.claim is State.NEEDS_INFO or Label.NEEDS_INFO in self.showing:
                self._approve(event.actor, event.at)
            self.showing |= Label.READY

    def _state_removed(self, label: Label) -> None:
        self.showing &= ~label
        if label & APPROVED and not self.showing and (self.approval or self.claim):
            self.withdraw()

    def _modified(self, event: TimelineEvent, by_writer: bool) -> None:
        added, label = event.act is EventKind.LABELED, event.label
        # Before an Issue is approved its low level is ordinary triage, and none of Hostler's business.
        guarded = BOOSTS if added else RESTRAINTS if self.approval else Label.HOLD
        if label is Label.NEXT:
            self.lent = False
        if by_writer or label not in guarded:
            self.modifiers = self.modifiers | label if added else self.modifiers & ~label
            self.asked &= ~label

    def _own(self, event: TimelineEvent, rebuilding: bool) -> None:
        """Hostler's labelling never approves, and is news only to a store that does not remember it."""
        added, label = event.act is EventKind.LABELED, event.label
        self.showing = self.showing | label & APPROVED if added else self.showing & ~label
        self.handled |= added and bool(label & STATES)
        if label is Label.NEXT:
            self.lent = added and label not in self.modifiers
        if not rebuilding:
            return
        if label & MODIFIERS and not (added and label is Label.NEXT):
            self.modifiers = self.modifiers | label if added else self.modifiers & ~label
        elif added and label is Label.READY_FOR_HUMAN:
            self.withdraw()
        elif added and label & APPROVED:
            self.claim = state_of(label & CLAIMS) if self.approval else None


def brought_up_to_date(
    known: Ledger | None, history: IssueHistory, writers: Container[str], hostler: str, grant: Approval | None
) -> Ledger:
    """`grant` is an Approval by command, as Hostler's status comment recorded it for an earlier store."""
    ledger = replace(known) if known else Ledger()
    events = ledger.unread(history)
    if grant and not known and history.labels & APPROVED:
        events.append(TimelineEvent(grant.at, EventKind.GRANTED, grant.by))
    # Edits are in a list of their own. One in the very second of an Approval is taken to follow it.
    events.sort(
        key=lambda event: (int(event.at), event.act is EventKind.EDITED, event.act is EventKind.GRANTED)
    )
    for event in events:
        if event.actor == hostler and event.act in (EventKind.LABELED, EventKind.UNLABELED):
            ledger._own(event, rebuilding=not known)
        else:
            ledger._follow(event, event.actor in writers or event.actor == hostler)
    if not known and ledger.granted:
        ledger.claim = state_of(history.labels & ledger.showing & CLAIMS)
    ledger.events, ledger.edits = ledger.events.past(history.events), ledger.edits.past(history.edits)
    ledger.showing &= history.labels
    # A restraint counts even before GitHub's history shows who added it.
    ledger.modifiers |= history.labels & RESTRAINTS & ~ledger.asked
    return ledger


def _edited(editor: str) -> Why:
    who = editor if editor == "someone" else f"`{editor}`"
    return Why("edited", f"{who}, who has no write access, changed the text after it was approved")
