"""Hostler's own labels, and the names that they go by."""

from collections.abc import Iterable
from enum import IntFlag, auto
from functools import lru_cache

from frontier.rules.issue_status import State
from frontier.rules.levels import Level


class Label(IntFlag):
    """A set of labels, each named after its key in `[labels]`. The values are stored."""

    READY = auto()
    BLOCKED = auto()
    IN_PROGRESS = auto()
    IN_REVIEW = auto()
    NEEDS_INFO = auto()
    READY_FOR_HUMAN = auto()
    NEXT = auto()
    LOW = auto()
    HIGH = auto()
    CRITICAL = auto()
    HOLD = auto()
    DECISION = auto()


# Flag's own operators take several times as long as a look-up, and judging one Issue uses a dozen.
for _name in ("__and__", "__or__", "__xor__", "__invert__"):
    setattr(Label, _name, lru_cache(4096)(getattr(Label, _name)))


NONE = Label(0)
AGENTS = Label.READY | Label.BLOCKED | Label.IN_PROGRESS | Label.IN_REVIEW
"""The states that mean nothing without an Approval."""
HUMANS = Label.NEEDS_INFO | Label.READY_FOR_HUMAN
"""The states that people also use for their own triage."""
APPROVED = AGENTS | Label.NEEDS_INFO
STATES = AGENTS | HUMANS
LEVELS = Label.LOW | Label.HIGH | Label.CRITICAL
BOOSTS = Label.NEXT | Label.HIGH | Label.CRITICAL
RESTRAINTS = Label.LOW | Label.HOLD
MODIFIERS = BOOSTS | RESTRAINTS

OF_LEVEL = {Level.CRITICAL: Label.CRITICAL, Level.HIGH: Label.HIGH, Level.LOW: Label.LOW}
OF_STATE = {state: Label[state.name] for state in State}


def level_of(labels: Label) -> Level | None:
    """With several, the highest counts."""
    return next((level for level, label in OF_LEVEL.items() if label in labels), None) if labels else None


def state_of(labels: Label) -> State | None:
    """With several, the one furthest along."""
    return next((state for state, label in reversed(OF_STATE.items()) if label in labels), None)


class Vocabulary:
    def __init__(self, names_by_key: Iterable[tuple[str, str]]) -> None:
        self.names = {Label[key.upper()]: name for key, name in names_by_key}
        self.spelling = "\n".join(self.names.values()).casefold()
        """Differs when any name does."""
        self._labels = {name.casefold(): label for label, name in self.names.items()}

    def read(self, names: Iterable[str]) -> Label:
        return Label(sum({self._labels.get(name.casefold(), 0) for name in names}))
